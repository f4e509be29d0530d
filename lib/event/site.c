#include "event/site.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int event_site_syscall(const struct event_site *site, struct perf_event_attr *attr, int group_fd)
{
    bool cgroup = site->cgroup_fd >= 0;
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0);
    long fd = syscall(SYS_perf_event_open, attr, cgroup ? site->cgroup_fd : site->tid, site->cpu,
                      group_fd, flags);
    return fd < 0 ? -errno : (int)fd;
}

int event_site_open(const struct event_site *site, struct perf_event_attr *attr, int group_fd)
{
    bool leader = group_fd < 0;
    attr->size = sizeof *attr;
    attr->inherit = site->inherit;
    attr->disabled = leader;
    attr->enable_on_exec = leader && site->enable_on_exec;
    if (site->opener)
        return site->opener->open(site->opener, attr, site, group_fd);
    return event_site_syscall(site, attr, group_fd);
}

int event_site_set_apart(pid_t tid)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = true,
                                   .exclude_hv = true};
    return event_site_open(&(struct event_site){.tid = tid, .cpu = -1, .cgroup_fd = -1}, &attr, -1);
}
