/* From the raw tallies of a record to counts that carry their standing. */
#pragma once

#include "region/memory.h"
#include "region/snapshot.h"

struct region_count record_wall_time(const struct region_record *record);

/* `how` is region_event_of() for that event. */
struct region_count record_count(const struct region_memory *memory,
                                 const struct region_record *record, size_t event,
                                 struct region_event how);

/* Adds another thread's count to a sum, which starts as all zero. */
void region_count_add(struct region_count *sum, const struct region_count *part);
