/* A thread sees that the gate has moved only at its next edge, which is too late for a region that
 * is open. So it says which descriptors switch its counters, and the tool borrows them. */
#pragma once

#include "count/bank.h"
#include "region/memory.h"

/* Into a new THREAD_LEADERS record, unless they are too many. */
void leaders_publish(struct region_record *record, const struct region_memory *memory,
                     const struct bank *bank);

/* Switches the counters of each thread that is inside a region. False if some could not be: that
 * takes Linux 5.6, and the right to ptrace the thread. */
bool leaders_switch(const struct region_memory *memory, bool on);
