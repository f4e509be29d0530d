#include "count/trial.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "count/bank.h"
#include "event/netburst.h"
#include "event/netburst_driver.h"
#include "event/open.h"

bool takes_a_counter(const struct event_list *list, const struct planned_event *event)
{
    if (event->event == PLAN_ADDED)
        return true;
    enum event_kind kind = list->events.at[event->event].kind;
    return kind == EVENT_HARDWARE || kind == EVENT_OTHER_PMU;
}

void prepare_for_counting(struct encoding *encoding)
{
    encoding->attr.read_format = BANK_READ_FORMAT;
    encoding->attr.sample_period = pmu_is_netburst(encoding->pmu) ? NETBURST_ENDLESS_PERIOD : 0;
    encoding->attr.freq = false;
    encoding->attr.precise_ip = 0;
    encoding->flags &= ~(unsigned)(EVENT_SET_PRECISE | EVENT_MOST_PRECISE);
}

static struct planned_event generic_on(struct pmu *pmu, uint64_t config)
{
    struct planned_event event = {
        .encoding = encoding_on(pmu), .event = PLAN_ADDED, .core_type = true};
    event.encoding.name = "clock";
    event.encoding.flags = EVENT_SET_MODES;
    event.encoding.attr = (struct perf_event_attr){.type = PERF_TYPE_HARDWARE,
                                                   .config = (uint64_t)pmu->type << 32 | config,
                                                   .exclude_kernel = true,
                                                   .exclude_hv = true};
    return event;
}

struct planned_event core_type_clock(struct pmu *pmu)
{
    bool intel = machine_cpu(pmu->machine)->vendor == CPU_INTEL;
    struct planned_event clock =
        generic_on(pmu, intel ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES);
    clock.encoding.attr.pinned = true;
    return clock;
}

/* The check at open assumes an idle PMU, so a group can open and never run, say beside the NMI
 * watchdog. A pinned group goes ahead of all that take turns, and fails at once if even that is not
 * enough. */
static int open_on_trial(struct machine *machine, const struct planned_event *event, int leader)
{
    struct encoding encoding = event->encoding;
    prepare_for_counting(&encoding);
    encoding.attr.pinned = leader < 0;
    encoding.attr.exclusive = leader < 0 && pmu_is_netburst(encoding.pmu);
    struct event_site site = EVENT_SITE_SELF;
    if (encoding_is_cpu_wide(&encoding)) {
        site.tid = -1;
        site.cpu = encoding_cpus(&encoding) ? cpus_next(encoding_cpus(&encoding), 0) : 0;
    }
    unsigned changes = 0;
    return event_open(machine, &encoding, &site, leader, &changes, NULL);
}

bool event_opens_alone(struct machine *machine, const struct planned_event *event)
{
    int fd = event->needs_leader ? -1 : open_on_trial(machine, event, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

struct trial_group {
    struct machine *machine;
    int fds[GROUP_MAX + CORE_TYPES_MAX];
    size_t count;
};

/* False if the event opens, but not with those before it. */
static bool join(struct trial_group *group, const struct planned_event *event)
{
    int fd = open_on_trial(group->machine, event, group->count ? group->fds[0] : -1);
    if (fd >= 0)
        group->fds[group->count++] = fd;
    return fd >= 0 || !group->count || !event_opens_alone(group->machine, event);
}

static bool join_all(struct trial_group *group, const struct event_list *list,
                     const struct planned_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (takes_a_counter(list, &events[i]) && !join(group, &events[i]))
            return false;
    return true;
}

static void disband(struct trial_group *group)
{
    while (group->count)
        close(group->fds[--group->count]);
}

enum trial_outcome { TRIAL_RAN, TRIAL_FAILED, TRIAL_ON_OTHER_CORE_TYPE };

static enum trial_outcome run_trial(const struct trial_group *group)
{
    enum { RUNNING = 2 };
    uint64_t values[3 + COUNT_OF(group->fds)];
    ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, 0);
    ssize_t got = read(group->fds[0], values, sizeof values);
    return !got ? TRIAL_FAILED : got > 0 && !values[RUNNING] ? TRIAL_ON_OTHER_CORE_TYPE : TRIAL_RAN;
}

/* The kernel skips a group of a core type that this thread is not on. The watchdog's counter there
 * is then allowed for by a member like it. */
static bool gets_counters(struct trial_group *group, const struct planned_event *contender)
{
    enum trial_outcome outcome = run_trial(group);
    if (outcome != TRIAL_ON_OTHER_CORE_TYPE || !contender->core_type ||
        machine_sysctl(group->machine, "nmi_watchdog", 0) <= 0)
        return outcome != TRIAL_FAILED;
    struct planned_event watchdog = generic_on(contender->encoding.pmu, PERF_COUNT_HW_CPU_CYCLES);
    return join(group, &watchdog);
}

bool events_run_together(struct machine *machine, const struct event_list *list,
                         const struct planned_event *events, size_t count, unsigned clocks)
{
    if (count > GROUP_MAX)
        return false;
    const struct planned_event *contender = NULL;
    size_t contenders = 0;
    for (size_t i = 0; i < count; i++)
        if (takes_a_counter(list, &events[i])) {
            contender = &events[i];
            contenders++;
        }
    if (contenders < 2)
        return true;
    if (netburst_events_clash(events, count))
        return false;

    struct trial_group group = {.machine = machine};
    bool fit = join_all(&group, list, events, count);
    if (fit && group.count >= 2) {
        for (; fit && clocks && contender->core_type; clocks--) {
            struct planned_event clock = core_type_clock(contender->encoding.pmu);
            fit = join(&group, &clock);
        }
        fit = fit && gets_counters(&group, contender);
    }
    disband(&group);
    return fit;
}

void group_run_everywhere(struct machine *machine, const struct event_list *list,
                          const struct planned_group *group)
{
    cpu_set_t home;
    if (group->count > GROUP_MAX || sched_getaffinity(0, sizeof home, &home) < 0)
        return;
    CPUS_EACH(cpu, machine_online_cpus(machine)) {
        cpu_set_t there = {0};
        CPU_SET(cpu, &there);
        struct trial_group trial = {.machine = machine};
        if (sched_setaffinity(0, sizeof there, &there) == 0 &&
            join_all(&trial, list, group->events, group->count) && trial.count)
            run_trial(&trial);
        disband(&trial);
    }
    sched_setaffinity(0, sizeof home, &home);
}
