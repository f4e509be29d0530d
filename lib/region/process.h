/* The counters that a process's threads share: the package's, which any region reads, and those of
 * all its threads together, for regions of the whole process. Each kind is opened when first
 * needed, and a forked child starts with none. */
#pragma once

#include "region/presence.h"
#include "region/thread.h"

enum process_counters { OF_PACKAGE, OF_ALL_THREADS };

/* A failure is counted as a loss. */
void process_open(struct region_thread *thread, enum process_counters which);

/* Sets one reading for each event. False, with all of them zero, if there are no such counters. */
bool process_read(const struct region_memory *memory, enum process_counters which,
                  struct tacho_reading *readings);

void process_follow_gate(const struct region_memory *memory);

/* Of this process's threads, with a mark for each column. NULL if process_open() found no room. */
struct region_presence *process_presence(const struct region_thread *thread, uint32_t region);

void process_forget_parent(void);
