#include "inspect/own_processes.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "run/target/threads.h"
#include "support/memory.h"

#define LOOK_NS (100 * NS_PER_MS)

/* The kernel guards this link as it guards a process's events. */
static bool may_watch(pid_t pid)
{
    char path[32], target;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return pid != getpid() && readlink(path, &target, 1) > 0;
}

static double cpu_ns_of(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    bool is_known = clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0;
    return is_known ? (double)timespec_to_ns(time) : 0;
}

static int busiest_first(const void *a, const void *b)
{
    const struct own_process *x = a, *y = b;
    return COMPARE(y->cpu_share, x->cpu_share) ?: COMPARE(y->pid, x->pid);
}

struct own_processes own_processes_find(void)
{
    struct own_processes own = {0};
    struct id_list all = {0};
    all_processes(&all);
    uint64_t start_ns = clock_now_ns();
    VEC_EACH(pid, &all.ids)
        if (may_watch(*pid))
            VEC_PUSH(&own.list, {*pid, .cpu_share = cpu_ns_of(*pid)});
    VEC_FREE(&all.ids);

    nanosleep(&(struct timespec){.tv_nsec = LOOK_NS}, NULL);
    VEC_EACH(process, &own.list) {
        double used_ns = cpu_ns_of(process->pid) - process->cpu_share;
        process->cpu_share = MAX(used_ns, 0) / (double)(clock_now_ns() - start_ns);
        file_read_value(process->name, sizeof process->name, "/proc/%d/comm", process->pid);
    }
    VEC_SORT(&own.list, busiest_first);
    return own;
}
