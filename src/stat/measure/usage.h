/* The CPU time and peak memory of a command, and of all that it starts. The kernel hands these to
 * whoever waits for a process, so tacho waits for those that their parents leave behind, and finds
 * out whether any others went unseen. */
#pragma once

#include "run/target/run.h"

struct usage_watch;

/* For a run whose command is the target, and is still held. It takes over SIGCHLD. */
struct usage_watch *usage_watch_open(struct run *run);

/* Once the run has ended: adds the orphans to the outcome's usage. If some process is still missing
 * from it, makes it unknown and notes why. */
void usage_watch_finish(struct usage_watch *watch, struct run_outcome *outcome,
                        struct notes *notes);

void usage_watch_close(struct usage_watch *watch);

/* The event that each watch opens for itself. */
int usage_open_fault_counter(const struct event_site *site);
