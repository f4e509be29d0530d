/* The records of all the rings, in order of time. Reading a ring is mostly waiting for memory, so a
 * crew lists what they hold, and the merge itself reads only those lists. */
#pragma once

#include "record/sampler.h"
#include "support/crew.h"

/* What the drain must know of a record to decide on it. */
struct ring_entry {
    struct ring *ring;
    uint64_t position, time;
    uint32_t type;
    uint16_t size;

    /* Of a sample. */
    uint16_t stack_size, stack_room;
    uint32_t event, tid;
    uint64_t period;
};

struct ring_merge;

/* Both must outlast it. */
struct ring_merge *ring_merge_new(const struct sampler *sampler, struct crew *crew);
void ring_merge_free(struct ring_merge *merge);

/* Lists the records that are new, and gives the latest time that any has had. */
uint64_t ring_merge_look(struct ring_merge *merge);

/* The earliest record that was listed, unless it is later than `until`; or NULL. The entry holds
 * until the next look, and the record until the next release. */
const struct ring_entry *ring_merge_next(struct ring_merge *merge, uint64_t until);

/* Gives the kernel back the room of the records that were taken. */
void ring_merge_release(struct ring_merge *merge);

/* Whether any ring has been more than half full. */
bool ring_merge_was_crowded(const struct ring_merge *merge);
