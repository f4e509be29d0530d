/* The deputy's side of the probes: it follows the threads, sets their traps and serves each hit. */
#pragma once

#include "run/probe/observer.h"
#include "run/target/deputy.h"
#include "run/target/options.h"

struct probing_task {
    const struct run_options *options;
    struct probe_observer *observer; /* or NULL */
    pid_t command;
    const struct id_list *processes; /* that are attached to */
    bool hears_prctl;
    bool guards_prctl, holds_new_threads; /* these take no probe, only the tracing */
};

/* At DEPUTY_BEGIN it takes hold of the target, and says DEPUTY_READY; for a command again once any
 * probes are set. It returns when tacho hangs up or is killed, when no probe is left to fire, or on
 * failure. By then it has written its report, and its process only has to end to let go. */
void probing_serve(const struct probing_task *task, struct deputy *tacho, int report);
