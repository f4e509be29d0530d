/* The places that a run measures: a command, running threads, or CPUs and cgroups. */
#pragma once

#include "base/cpus.h"
#include "run/target/child.h"
#include "run/target/gate.h"
#include "run/target/options.h"
#include "run/target/run.h"
#include "run/target/watchers.h"

struct target_thread {
    pid_t pid, tid;
};

struct target_cgroup {
    char *name;
    int fd;
};

struct target {
    const struct target_options *options;
    struct child child; /* its pid is 0 without a command */
    VEC(struct target_thread) threads;
    VEC(struct target_cgroup) cgroups;
    struct cpus cpus;
    struct id_list processes; /* those of -p, and their descendants */
    size_t forbidden;         /* descendants that this user may not measure */
    struct fd_list pidfds;    /* of those that -p names */
    size_t living;            /* of those */
};

int target_open(struct target *target, const struct target_options *options,
                struct tacho_error *error);
void target_free(struct target *target);

/* Whether the command is what is measured, and does not merely time the run. */
bool target_is_the_command(const struct target *target);

/* Sites for events that tacho opens and that are on throughout. */
struct run_sites target_sites(const struct target *target, bool per_cpu);

/* Threads of the attached processes that were not there when the target was opened. */
size_t target_latecomers(const struct target *target);

/* Processes tell when they end. The threads of -t cannot, so the caller has to ask again. */
void target_watch(struct target *target, struct watchers *watchers);

/* Whether all that was attached to has ended. */
bool target_has_gone(const struct target *target);
