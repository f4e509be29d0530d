#include "count/trial.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "count/bank.h"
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
    encoding->attr.sample_period = 0;
    encoding->attr.freq = false;
    encoding->attr.precise_ip = 0;
    encoding->flags &= ~(unsigned)(EVENT_SET_PRECISE | EVENT_MOST_PRECISE);
}

/* The check at open assumes an idle PMU, so a group can open and never run, say beside the NMI
 * watchdog. A pinned group goes ahead of all that take turns, and fails at once if even that is not
 * enough. */
static int open_on_trial(struct machine *machine, const struct planned_event *event, int leader)
{
    struct encoding encoding = event->encoding;
    prepare_for_counting(&encoding);
    encoding.attr.pinned = leader < 0;
    encoding.attr.exclusive = false;
    struct event_site site = EVENT_SITE_SELF;
    if (encoding_is_cpu_wide(&encoding)) {
        site.tid = -1;
        site.cpu = encoding_cpus(&encoding) ? cpus_next(encoding_cpus(&encoding), 0) : 0;
    }
    unsigned changes = 0;
    return event_open(machine, &encoding, &site, leader, &changes, NULL);
}

static bool opens_alone(struct machine *machine, const struct planned_event *event)
{
    int fd = event->needs_leader ? -1 : open_on_trial(machine, event, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static bool gets_counters(int leader)
{
    uint64_t values[3 + GROUP_MAX];
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    return read(leader, values, sizeof values) != 0;
}

bool events_run_together(struct machine *machine, const struct event_list *list,
                         const struct planned_event *events, size_t count)
{
    if (count > GROUP_MAX)
        return false;
    size_t contenders = 0;
    for (size_t i = 0; i < count; i++)
        contenders += takes_a_counter(list, &events[i]);
    if (contenders < 2)
        return true;

    int fds[GROUP_MAX];
    size_t opened = 0;
    bool fit = true;
    for (const struct planned_event *event = events; fit && event < events + count; event++) {
        if (!takes_a_counter(list, event))
            continue;
        int fd = open_on_trial(machine, event, opened ? fds[0] : -1);
        if (fd >= 0)
            fds[opened++] = fd;
        else if (opened)
            fit = !opens_alone(machine, event);
    }
    fit = fit && (opened < 2 || gets_counters(fds[0]));
    while (opened)
        close(fds[--opened]);
    return fit;
}
