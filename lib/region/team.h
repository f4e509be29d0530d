/* From what each thread has counted in a region to what they have counted together. */
#pragma once

#include "region/memory.h"
#include "region/snapshot.h"

/* `sum` has the sums of the `count` threads, which is at least one. What several of them saw at
 * once, such as the time passing, it then holds once. It gains the least and the most of a thread.
 */
void team_sum_up(struct region_result *sum, const struct region_result *threads, size_t count,
                 const struct region_event *events, size_t event_count);
