/* Where an event is opened, and by whom. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

struct event_site;

/* Makes the system call on the caller's behalf. prctl switches the events that its caller opened,
 * so a program can only switch those that it has been made to open itself. */
struct event_opener {
    int (*open)(struct event_opener *self, struct perf_event_attr *attr,
                const struct event_site *site, int group_fd);
};

struct event_site {
    pid_t tid;                   /* 0 for the calling thread, -1 for whatever runs on `cpu` */
    int cpu;                     /* -1 for any */
    int cgroup_fd;               /* with tid -1, only the tasks of this cgroup; otherwise -1 */
    bool inherit;                /* also the threads and processes that it starts from now on */
    bool enable_on_exec;         /* leaders come on when the task calls exec */
    struct event_opener *opener; /* NULL to open from the calling thread */
};

#define EVENT_SITE_SELF ((struct event_site){.cpu = -1, .cgroup_fd = -1})

/* perf_event_open. Sets the size, inherit, disabled and enable_on_exec fields of `attr`: a leader
 * (group_fd -1) opens disabled and a member enabled, so that the leader alone switches the group.
 * Returns a close-on-exec descriptor or a negative errno. */
int event_site_open(const struct event_site *site, struct perf_event_attr *attr, int group_fd);

/* Whether a child could inherit the site's events while they are still being opened. */
static inline bool event_site_may_fork(const struct event_site *site)
{
    return site->inherit && site->tid > 0 && !site->enable_on_exec;
}

/* A task and a child with like events trade them at a context switch, after which a leader takes no
 * more members. This opens an event that no child inherits, which keeps the task's events its own
 * until it is closed. */
int event_site_set_apart(pid_t tid);

/* The bare system call, for openers. Async-signal-safe. */
int event_site_syscall(const struct event_site *site, struct perf_event_attr *attr, int group_fd);
