/* From a sample to the places in binaries that its stack went through. Each distinct place gets a
 * number, so that it has to be named only once. */
#pragma once

#include "perfdata/decode.h"
#include "support/intern.h"
#include "support/notes.h"
#include "unwind/unwind.h"

struct location {
    struct binary *binary; /* NULL for every address outside all mappings */
    uint64_t offset;
    uint64_t is_return; /* 1 if `offset` is the byte before a return address, in the call */
};

enum {
    CHAIN_DEPTH_MAX = 8192 + STACK_FRAMES_MAX + 2, /* what a record holds, and what is unwound */
    LOCATION_CACHE_BITS = 16,
};

#define LOCATION_INFERRED (UINT32_C(1) << 31)

/* The sampled address first. Never empty. */
struct chain {
    uint32_t depth;
    bool truncated;
    uint32_t locations[CHAIN_DEPTH_MAX]; /* some with LOCATION_INFERRED */
    uint64_t addresses[CHAIN_DEPTH_MAX];
};

struct cached_location {
    uint64_t address;
    uint64_t version; /* of the space, doubled, plus is_return */
    uint32_t location;
};

/* Starts as zeros, but for the first three members. */
struct chain_maker {
    struct spaces *spaces;
    enum arch arch;
    bool has_marks; /* see chain_marks() */

    struct chain chain;
    struct interner locations;
    struct cached_location cache[1 << LOCATION_CACHE_BITS];
    struct unwinder *unwinder;
    struct stack unwound;
    uint64_t unwound_count, ends[STACK_END_COUNT], foreign_count;
    uint64_t walked_count, capped_count; /* of the kernel's own chains */
};

/* The chain holds until the next call. Without `callers` it has only the sampled address. */
const struct chain *chain_make(struct chain_maker *maker, const struct perf_event_attr *attr,
                               const struct sample *sample, bool callers);

/* Whether an event's samples can have callers. */
bool attr_has_stacks(const struct perf_event_attr *attr);

static inline const struct location *location_at(const struct interner *locations, uint32_t number)
{
    return locations->items.at[number & ~LOCATION_INFERRED].bytes;
}

/* Says why stacks were cut. */
void chain_maker_add_notes(const struct chain_maker *maker, struct notes *notes);

void chain_maker_free(struct chain_maker *maker);
