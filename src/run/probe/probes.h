/* The probes of --function, --start-at and --stop-at, on every thread of a run. The program waits
 * at each, so they are served by a deputy: see run/probe/probing.h for its side. */
#pragma once

#include "run/probe/observer.h"
#include "run/target/run.h"

struct probes;

/* Call it after run_prepare(), before starting any thread. `observer` may be NULL. Gives NULL if
 * there is nothing to probe, which the other calls accept. */
int probes_open(struct probes **out, struct run *run, const struct run_options *options,
                struct probe_observer *observer, struct tacho_error *error);

void probes_gate_moved(struct probes *probes, bool open);

/* Call it just before run_start(). */
int probes_begin(struct probes *probes, struct tacho_error *error);

/* Call it after run_start(). It serves the run until the command's libraries are loaded and the
 * probes are set. If they cannot be, the command is ended before it reaches main. */
int probes_settle(struct probes *probes, struct tacho_error *error);

/* Takes the probes away, lets go of the threads that are still running, hands the observer what it
 * has counted, and adds its notes. */
void probes_close(struct probes *probes, struct notes *notes);
