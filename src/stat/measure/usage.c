#include "stat/measure/usage.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "run/target/threads.h"
#include "support/memory.h"
#include "support/numbers.h"

/* For helpers that end once they see their parent gone, such as Python's resource tracker. */
#define STRAGGLERS_NS (250 * NS_PER_MS)

struct usage_watch {
    pid_t command;
    int faults;               /* counts the minor faults of every descendant, or is negative */
    int child_signal;         /* -1 unless orphans are adopted */
    struct id_list strangers; /* tacho's children from before the run */
    struct run_usage orphans;
    size_t running; /* orphans, at the last look */
};

/* Most often there are none, which is cheaper to ask than /proc is to read. */
static struct id_list own_children(void)
{
    struct id_list children = {0};
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        children_of(getpid(), &children);
    return children;
}

static bool is_stranger(const struct usage_watch *watch, pid_t pid)
{
    VEC_EACH(stranger, &watch->strangers.ids)
        if (*stranger == pid)
            return true;
    return false;
}

static uint64_t to_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static void add_usage(struct run_usage *sum, const struct run_usage *more)
{
    sum->user_ns += more->user_ns;
    sum->system_ns += more->system_ns;
    sum->peak_bytes = MAX(sum->peak_bytes, more->peak_bytes);
    sum->context_switches += more->context_switches;
    sum->minor_faults += more->minor_faults;
}

/* At once, as init would: the program may be waiting for a process id to go. */
static bool reap_orphans(void *context)
{
    struct usage_watch *watch = context;
    for (struct signalfd_siginfo info; read(watch->child_signal, &info, sizeof info) > 0;)
        continue;
    struct id_list children = own_children();
    watch->running = 0;
    VEC_EACH(pid, &children.ids) {
        if (*pid == watch->command)
            continue;
        struct rusage used;
        pid_t reaped = wait4(*pid, NULL, WNOHANG, &used);
        if (is_stranger(watch, *pid))
            continue;
        watch->running += reaped == 0;
        if (reaped > 0)
            add_usage(&watch->orphans,
                      &(struct run_usage){
                          .user_ns = to_ns(used.ru_utime),
                          .system_ns = to_ns(used.ru_stime),
                          .peak_bytes = (uint64_t)used.ru_maxrss * 1024,
                          .context_switches = (uint64_t)(used.ru_nvcsw + used.ru_nivcsw),
                          .minor_faults = (uint64_t)used.ru_minflt,
                      });
    }
    VEC_FREE(&children.ids);
    return true;
}

static void adopt_orphans(struct usage_watch *watch, struct run *run)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    watch->strangers = own_children();
    if (!kernel_lists_children())
        return;
    watch->child_signal = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watch->child_signal < 0)
        return;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run_watch(run, watch->child_signal, reap_orphans, watch);
}

int usage_open_fault_counter(const struct event_site *site)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS_MIN};
    int fd = event_site_open(site, &attr, -1);
    attr.exclude_kernel = true;
    return fd == -EACCES ? event_site_open(site, &attr, -1) : fd;
}

static int count_faults(struct run *run)
{
    struct run_sites sites = run_sites(run, false);
    int fd = usage_open_fault_counter(&sites.list.at[0].ungated);
    VEC_FREE(&sites.list);
    if (fd >= 0)
        run_ungated_event(run, fd);
    return fd;
}

struct usage_watch *usage_watch_open(struct run *run)
{
    struct usage_watch *watch = NEW(struct usage_watch);
    *watch = (struct usage_watch){
        .command = run_command_pid(run), .faults = count_faults(run), .child_signal = -1};
    adopt_orphans(watch, run);
    return watch;
}

static void wait_for_stragglers(struct usage_watch *watch)
{
    uint64_t end = clock_now_ns() + STRAGGLERS_NS;
    for (uint64_t now; reap_orphans(watch) && watch->running && (now = clock_now_ns()) < end;) {
        struct timespec left = timespec_from_ns(end - now);
        ppoll(&(struct pollfd){watch->child_signal, POLLIN, 0}, 1, &left, NULL);
    }
}

/* A parent that ignores SIGCHLD has its children's usage thrown away, but counters follow every
 * descendant. Each fault that is counted is in some process's rusage, so a surplus is proof. rusage
 * also has faults that the counter cannot see; where those are enough to hide a process, CPU time
 * must tell, with a margin for the time that a hypervisor takes. */
static bool misses_processes(const struct usage_watch *watch, const struct run_outcome *outcome)
{
    enum { FAULTS_OF_A_PROCESS = 16 };
    const struct run_usage *usage = &outcome->usage;
    uint64_t faults = 0, used_ns = usage->user_ns + usage->system_ns;
    if (watch->faults >= 0 && read(watch->faults, &faults, sizeof faults) == sizeof faults &&
        faults + FAULTS_OF_A_PROCESS > usage->minor_faults)
        return faults > usage->minor_faults;
    return outcome->cpu_ns_known && outcome->cpu_ns > used_ns + used_ns / 2 + 20 * NS_PER_MS;
}

void usage_watch_finish(struct usage_watch *watch, struct run_outcome *outcome, struct notes *notes)
{
    if (!watch || !outcome->usage_known)
        return;
    if (watch->child_signal >= 0)
        wait_for_stragglers(watch);
    struct run_usage *usage = &outcome->usage;
    add_usage(usage, &watch->orphans);
    if (!watch->running && !misses_processes(watch, outcome))
        return;
    outcome->usage_known = outcome->usage_is_of_span = false;
    notes_add(notes, NOTE_INCOMPLETE, "unwaited-processes",
              "User time, system time and peak memory are unknown: the command %s. The rest used "
              "%s of CPU time, and the largest of those %s. Events count every process, up to the "
              "command's end. Have it wait for them all.",
              watch->running ? "left processes running"
                             : "seems not to have waited for some of its processes",
              format_duration((double)(usage->user_ns + usage->system_ns)).text,
              format_bytes((double)usage->peak_bytes).text);
}

void usage_watch_close(struct usage_watch *watch)
{
    if (!watch)
        return;
    if (watch->child_signal >= 0)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    close_fd(&watch->child_signal);
    close_fd(&watch->faults);
    VEC_FREE(&watch->strangers.ids);
    free(watch);
}
