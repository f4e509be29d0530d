/* What to measure, and when. All zero, with a command, measures all of that command. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cpus.h"
#include "base/vec.h"

struct id_list {
    VEC(pid_t) ids;
};

struct target_options {
    char **command; /* ends with NULL; or NULL. With another target, it only times the run */
    struct id_list pids, tids;
    bool all_processes; /* in place of a list of them */
    bool all_cpus;
    bool otherwise_all_cpus; /* for want of any other target */
    struct cpus cpus;        /* none for every CPU */
    const char *cgroups;     /* names, with commas between */
    bool no_inherit;
    const int *stdio;         /* the command's descriptors 0 to 2; NULL for tacho's own */
    char *const *environment; /* NAME=VALUE entries to add, ending with NULL; or NULL */
    struct spawner *spawner;  /* for one of many runs; or NULL */
};

/* The last is no option's: it hears all threads, by a probe on the C library's prctl(). */
enum prctl_mode { PRCTL_MAIN, PRCTL_ALL, PRCTL_OFF, PRCTL_PROBED };

struct gate_window {
    uint64_t open_ns, close_ns; /* from exec; the last may close at UINT64_MAX */
};

struct gate_options {
    bool start_closed;
    const char *start_at, *stop_at; /* functions, or NULL */
    VEC(struct gate_window) windows;
    const char *control; /* fifo:CTL[,ACK] or fd:CTL[,ACK] */
    bool prctl_chosen;
    enum prctl_mode prctl;
};

struct run_options {
    struct target_options target;
    struct gate_options gate;
    uint64_t timeout_ms;    /* 0 for none */
    bool holds_new_threads; /* of the command, for run_on_new_thread() */
};

/* Whether the events sit on CPUs, seeing whatever runs there, and not on tasks. */
bool target_is_cpu_wide(const struct target_options *options);

/* Whether they sit on tasks that were running before tacho started. */
bool target_is_attached(const struct target_options *options);
