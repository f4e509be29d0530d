#include "event/netburst_driver.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "event/netburst.h"
#include "event/site.h"

/* It counts cycles, on the only sound counter of its block. */
static const struct perf_event_attr WATCHDOG = {.type = PERF_TYPE_HARDWARE,
                                                .config = PERF_COUNT_HW_CPU_CYCLES};

static bool watchdog_is_on(const struct encoding *encoding)
{
    return machine_sysctl(encoding->pmu->machine, "nmi_watchdog", 0) > 0;
}

static uint64_t count_a_moment(uint64_t period)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .sample_period = period,
                                   .pinned = true,
                                   .exclusive = true,
                                   .exclude_kernel = true};
    uint64_t count = 0;
    int fd = event_site_open(&EVENT_SITE_SELF, &attr, -1);
    if (fd < 0)
        return 0;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    ssize_t got = read(fd, &count, sizeof count);
    close(fd);
    return got > 0 ? count : 0;
}

static bool loads_stale_periods(const struct machine *machine)
{
    if (!machine_is_live(machine))
        return false;
    uint64_t first = count_a_moment(UINT64_C(1) << 38);
    uint64_t second = count_a_moment(NETBURST_ENDLESS_PERIOD);
    return netburst_count_is_spoiled(MAX(first, second), 0);
}

bool netburst_ignores_modes(const struct encoding *encoding)
{
    return pmu_is_netburst(encoding->pmu) && netburst_has_alias(&encoding->attr) &&
           watchdog_is_on(encoding);
}

static bool object(struct tacho_error *why, const char *cause, const char *remedy)
{
    error_describe(why, -EOPNOTSUPP, "%s", cause);
    error_remedy(why, "%s", remedy);
    return true;
}

/* Counters 6 and 7 are wired to the second ESCR of a pair. */
static bool is_miswired(const struct netburst_event *event)
{
    return event->counters[1] & 1U << 6 && event->escrs[1] == 0;
}

bool netburst_objects(const struct encoding *encoding, struct tacho_error *why)
{
    static const char stop_watchdog[] = "Run: sudo sysctl kernel.nmi_watchdog=0";
    if (!pmu_is_netburst(encoding->pmu))
        return false;
    const struct perf_event_attr *attr = &encoding->attr;
    const struct netburst_event *event = netburst_programmed_event(attr);
    bool samples = attr->sample_period && attr->sample_period != NETBURST_ENDLESS_PERIOD;
    if (!event && attr->type == PERF_TYPE_HARDWARE)
        return object(why, "this CPU's PMU has no such generic event",
                      "Run tacho list for the events that it has.");
    if (attr->precise_ip)
        return object(why, "Linux does not drive the Pentium 4's precise sampling", "Drop :p.");
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return object(why, "Linux does not drive the Pentium 4's branch records",
                      "For call stacks, leave out --call-graph lbr.");
    if (event && is_miswired(event) && machine_has_smt(encoding->pmu->machine))
        return object(why, "Linux sets this event up in the wrong ESCR on the second hyperthread",
                      "Turn SMT off, or count branch-misses.");
    if (event && !netburst_has_alias(attr) &&
        event->counters[0] == netburst_programmed_event(&WATCHDOG)->counters[0] &&
        watchdog_is_on(encoding))
        return object(why, "the NMI watchdog holds the only counter for this event", stop_watchdog);
    if (!samples && encoding->flags & EVENT_SET_MODES &&
        attr->exclude_user != attr->exclude_kernel && netburst_ignores_modes(encoding))
        return object(why, "the NMI watchdog holds the only counter that tells cycles' modes apart",
                      stop_watchdog);
    if (samples && loads_stale_periods(encoding->pmu->machine))
        return object(why, "this kernel loads the Pentium 4's counters with the wrong periods",
                      "Sample cpu-clock, or use a kernel before 6.1.");
    return false;
}

/* More events than it has room for are sure to clash. */
struct netburst_load {
    struct machine *machine;
    struct perf_event_attr attrs[NETBURST_COUNTERS + 1];
    size_t count;
};

static void add_load(struct netburst_load *load, const struct planned_event *events, size_t count)
{
    for (size_t i = 0; i < count && load->count < COUNT_OF(load->attrs); i++) {
        const struct encoding *encoding = &events[i].encoding;
        if (!pmu_is_netburst(encoding->pmu))
            continue;
        if (!load->count && watchdog_is_on(encoding))
            load->attrs[load->count++] = WATCHDOG;
        struct perf_event_attr *attr = &load->attrs[load->count++];
        *attr = encoding->attr;
        if (netburst_ignores_modes(encoding))
            attr->exclude_user = attr->exclude_kernel = false;
        load->machine = encoding->pmu->machine;
    }
}

static bool clashes(const struct netburst_load *load)
{
    const struct perf_event_attr *attrs[COUNT_OF(load->attrs)];
    for (size_t i = 0; i < load->count; i++)
        attrs[i] = &load->attrs[i];
    return load->count && netburst_clash(attrs, load->count, machine_has_smt(load->machine),
                                         machine_arena(load->machine));
}

bool netburst_events_clash(const struct planned_event *events, size_t count)
{
    struct netburst_load load = {0};
    add_load(&load, events, count);
    return clashes(&load);
}

bool netburst_groups_clash(const struct plan *plan)
{
    struct netburst_load load = {0};
    VEC_EACH(group, &plan->groups)
        add_load(&load, group->events, group->count);
    return clashes(&load);
}
