/* A thread sees that the gate has moved only at its next edge, which is too late for a region that
 * is open. So it says which descriptors switch its counters, and the mover borrows them. */
#pragma once

#include "count/bank.h"
#include "region/memory.h"

/* Into a new THREAD_LEADERS or PROCESS_LEADERS record, unless they are too many. */
void leaders_publish(struct region_record *record, const struct region_memory *memory,
                     const struct bank *bank);

/* Moves the gate, and switches the counters of each thread that is inside a region, but for
 * `mover`, which does that itself. It takes Linux 5.6 and the right to ptrace the thread: a failure
 * counts as LOSS_SWITCHES. */
void leaders_move_gate(const struct region_memory *memory, bool open, pid_t mover);
