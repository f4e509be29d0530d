#include "run/target/target.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "event/machine.h"
#include "run/target/cgroup.h"
#include "run/target/hotplug.h"
#include "run/target/threads.h"
#include "support/memory.h"

static int choose_cpus(struct target *target, struct tacho_error *error)
{
    struct machine *machine;
    int result = machine_open(&machine, NULL, error);
    if (result < 0)
        return result;
    target->cpus = *machine_online_cpus(machine);
    machine_close(machine);
    if (!target_is_cpu_wide(target->options))
        hotplug_add_dormant(&target->cpus);

    const struct cpus *chosen = &target->options->cpus;
    CPUS_EACH(cpu, chosen) {
        if (cpus_has(&target->cpus, cpu))
            continue;
        char online[256];
        cpus_format(&target->cpus, online, sizeof online);
        return fail_with(error, -ENODEV, "CPU %d is not among those online: %s", cpu, online);
    }
    if (cpus_count(chosen))
        target->cpus = *chosen;
    return 0;
}

/* The runs of one spawner share the first's. */
static int choose_cpus_once(struct target *target, struct tacho_error *error)
{
    static struct cpus first;
    static bool is_known;
    int result = is_known ? 0 : choose_cpus(target, error);
    if (result == 0 && !is_known)
        first = target->cpus;
    is_known = result == 0;
    target->cpus = first;
    return result;
}

static int open_cgroups(struct target *target, struct tacho_error *error)
{
    char *names = text_copy(target->options->cgroups);
    int fd = 0;
    for (char *rest = names; rest && fd >= 0;) {
        const char *name = strsep(&rest, ",");
        fd = cgroup_open(name, error);
        bool known = false; /* perf wants the name once for each event */
        VEC_EACH(cgroup, &target->cgroups)
            known |= text_equal(cgroup->name, name);
        if (fd >= 0 && known)
            close(fd);
        else if (fd >= 0)
            VEC_PUSH(&target->cgroups, {text_copy(name), fd});
    }
    free(names);
    return MIN(fd, 0);
}

static int by_tid(const void *left, const void *right)
{
    const struct target_thread *a = left, *b = right;
    return COMPARE(a->tid, b->tid);
}

/* A thread that is named twice would be counted twice. */
static void sort_and_drop_repeats(struct target *target)
{
    VEC_SORT(&target->threads, by_tid);
    size_t kept = 0;
    VEC_EACH(thread, &target->threads)
        if (!kept || target->threads.at[kept - 1].tid != thread->tid)
            target->threads.at[kept++] = *thread;
    target->threads.len = kept;
}

static bool add_process(struct target *target, pid_t pid)
{
    struct id_list threads = {0};
    bool found = pid > 0 && threads_of(pid, &threads) && threads.ids.len;
    VEC_EACH(tid, &threads.ids)
        VEC_PUSH(&target->threads, {pid, *tid});
    if (found)
        VEC_PUSH(&target->processes.ids, pid);
    VEC_FREE(&threads.ids);
    return found;
}

/* One that is another user's must not make the events fail for all. */
static bool is_forbidden(pid_t pid)
{
    int fd = event_site_set_apart(pid);
    bool forbidden = fd == -EACCES || fd == -EPERM;
    close_fd(&fd);
    return forbidden;
}

static void add_unless_forbidden(struct target *target, pid_t pid)
{
    if (thread_has_ended(pid))
        return;
    if (is_forbidden(pid))
        target->forbidden++;
    else
        add_process(target, pid);
}

static void find_descendants(struct target *target)
{
    struct id_list family = {0};
    VEC_EACH(pid, &target->processes.ids)
        VEC_PUSH(&family.ids, *pid);
    size_t named = family.ids.len;
    add_descendants(&family);
    for (size_t i = named; i < family.ids.len; i++)
        add_unless_forbidden(target, family.ids.at[i]);
    VEC_FREE(&family.ids);
}

/* Once the command exists, as it is one of them. */
static int find_all_processes(struct target *target, struct tacho_error *error)
{
    struct id_list all = {0};
    all_processes(&all);
    VEC_EACH(pid, &all.ids)
        if (*pid != getpid())
            add_unless_forbidden(target, *pid);
    VEC_FREE(&all.ids);
    sort_and_drop_repeats(target);
    return target->threads.len ? 0 : fail_with(error, -EACCES, "this user may measure no process");
}

static int add_named_process(struct target *target, pid_t id, struct tacho_error *error)
{
    pid_t pid = thread_process(id);
    if (!add_process(target, pid))
        return fail_with(error, -ESRCH, "there is no process %d", id);
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0)
        return fail_system(error, -errno, "cannot wait for process %d", id);
    VEC_PUSH(&target->pidfds.fds, fd);
    target->living++;
    return 0;
}

static int find_threads(struct target *target, struct tacho_error *error)
{
    VEC_EACH(id, &target->options->pids.ids) {
        int result = add_named_process(target, *id, error);
        if (result < 0)
            return result;
    }
    if (target->processes.ids.len && !target->options->no_inherit)
        find_descendants(target);
    VEC_EACH(tid, &target->options->tids.ids) {
        pid_t pid = thread_process(*tid);
        if (pid < 0)
            return fail_with(error, -ESRCH, "there is no thread %d", *tid);
        VEC_PUSH(&target->threads, {pid, *tid});
    }
    sort_and_drop_repeats(target);
    return 0;
}

int target_open(struct target *target, const struct target_options *options,
                struct tacho_error *error)
{
    *target = (struct target){.options = options};
    int result = (options->spawner ? choose_cpus_once : choose_cpus)(target, error);
    if (result == 0 && options->cgroups)
        result = open_cgroups(target, error);
    if (result == 0)
        result = find_threads(target, error);
    if (result == 0 && options->command)
        result = child_hold(&target->child, options, error);
    if (result == 0 && options->all_processes)
        result = find_all_processes(target, error);
    if (result == 0 && target_is_the_command(target))
        VEC_PUSH(&target->threads, {target->child.pid, target->child.pid});
    return result;
}

void target_free(struct target *target)
{
    child_free(&target->child);
    VEC_EACH(cgroup, &target->cgroups) {
        free(cgroup->name);
        close(cgroup->fd);
    }
    VEC_FREE(&target->cgroups);
    VEC_EACH(fd, &target->pidfds.fds)
        close(*fd);
    VEC_FREE(&target->pidfds.fds);
    VEC_FREE(&target->threads);
    VEC_FREE(&target->processes.ids);
}

bool target_is_the_command(const struct target *target)
{
    return !target_is_cpu_wide(target->options) && !target_is_attached(target->options);
}

static void add_sites(struct run_sites *sites, struct run_site site, const struct cpus *cpus)
{
    site.gated = site.ungated;
    if (!cpus) {
        VEC_PUSH(&sites->list, site);
        return;
    }
    CPUS_EACH(cpu, cpus) {
        site.gated.cpu = site.ungated.cpu = cpu;
        VEC_PUSH(&sites->list, site);
    }
}

struct run_sites target_sites(const struct target *target, bool per_cpu)
{
    struct run_sites sites = {0};
    VEC_EACH(thread, &target->threads) {
        struct event_site site = {.tid = thread->tid,
                                  .cpu = -1,
                                  .cgroup_fd = -1,
                                  .inherit = !target->options->no_inherit,
                                  .enable_on_exec = target_is_the_command(target)};
        add_sites(&sites, (struct run_site){.ungated = site, .pid = thread->pid},
                  per_cpu ? &target->cpus : NULL);
    }
    struct run_site everything = {.ungated = {.tid = -1, .cgroup_fd = -1}, .pid = -1};
    if (target_is_cpu_wide(target->options) && !target->cgroups.len)
        add_sites(&sites, everything, &target->cpus);
    VEC_EACH(cgroup, &target->cgroups) {
        everything.ungated.cgroup_fd = cgroup->fd;
        everything.cgroup = cgroup->name;
        add_sites(&sites, everything, &target->cpus);
    }
    return sites;
}

size_t target_latecomers(const struct target *target)
{
    struct id_list now = {0};
    VEC_EACH(pid, &target->processes.ids)
        threads_of(*pid, &now);
    size_t count = 0;
    VEC_EACH(tid, &now.ids)
        count += !bsearch(&(struct target_thread){.tid = *tid}, target->threads.at,
                          target->threads.len, sizeof *target->threads.at, by_tid);
    VEC_FREE(&now.ids);
    return count;
}

static bool on_process_end(void *context)
{
    struct target *target = context;
    target->living--;
    return false;
}

void target_watch(struct target *target, struct watchers *watchers)
{
    VEC_EACH(fd, &target->pidfds.fds)
        watchers_add(watchers, *fd, (struct watcher){on_process_end, target});
}

bool target_has_gone(const struct target *target)
{
    if (target->living || target->options->all_processes)
        return false;
    VEC_EACH(tid, &target->options->tids.ids)
        if (!thread_has_ended(*tid))
            return false;
    return target_is_attached(target->options);
}
