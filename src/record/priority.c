#include "record/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum { LEAST_NICE = -20 };

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
struct schedule {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

/* From Linux 6.12, anyone may trade a short time slice for getting it sooner. */
static void ask_for_short_slices(void)
{
    struct schedule schedule = {.size = sizeof schedule,
                                .policy = SCHED_OTHER,
                                .nice = getpriority(PRIO_PROCESS, 0),
                                .runtime_ns = 100 * NS_PER_US};
    syscall(SYS_sched_setattr, 0, &schedule, 0);
}

bool priority_make_prompt(void)
{
    if (sched_getscheduler(0) != SCHED_OTHER)
        return false;
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0)
        return true;
    priority_make_heavy();
    ask_for_short_slices();
    return false;
}

void priority_leave_real_time(void)
{
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

void priority_make_heavy(void)
{
    setpriority(PRIO_PROCESS, 0, LEAST_NICE);
}
