/* Adds up a recording's samples by their locations, before any of those has a name. All zero is
 * empty. */
#pragma once

#include "profile/profile.h"
#include "stack/walker.h"
#include "support/bytes.h"

#define LOCATION_INFERRED (UINT32_C(1) << 31)

/* What the samples of one sum share, numbered as in their recording. */
struct sum_key {
    uint32_t event, thread, cpu, region;
    uint32_t fields, timing; /* as in the profile */
    uint8_t truncated;
    uint8_t unsampled;      /* they only stand for CPU time that has none, and have no locations */
    uint16_t lacks_address; /* as do waits that were recorded without privilege */
    uint32_t depth;         /* backlog_add() sets it */
};

struct sum {
    struct weight weight;
    uint64_t records; /* samples, but counting those that read a group once */
    uint32_t number;
    struct sum_key key;
    uint32_t locations[]; /* some with LOCATION_INFERRED */
};

struct summand {
    uint64_t time, period;
    bool starts_record;
};

struct backlog_entry {
    uint64_t time;
    size_t start; /* of its sum */
};

/* Samples that wait to be added, which another thread may do. */
struct backlog {
    struct bytes sums; /* one for each sample */
    VEC(struct backlog_entry) entries;
    VEC(uint32_t) events; /* of the samples, once for each run of them */
};

struct sums {
    struct bytes all;        /* one after the other, so that a lookup waits for memory once */
    struct hash_index index; /* to where each starts */
    size_t count;
    bool keeps_samples;
    VEC(struct profile_sample) samples; /* each with its sum's number in place of a tally */
};

static inline size_t sum_size(size_t depth)
{
    return roundup(offsetof(struct sum, locations) + depth * sizeof(uint32_t),
                   _Alignof(struct sum));
}

/* `frames` may be none. */
static inline void backlog_add(struct backlog *backlog, struct sum_key key,
                               const struct frame *frames, size_t depth, struct summand summand)
{
    VEC_PUSH(&backlog->entries, {summand.time, backlog->sums.len});
    if (!backlog->events.len || backlog->events.at[backlog->events.len - 1] != key.event)
        VEC_PUSH(&backlog->events, key.event);
    struct sum *sample = put_room(&backlog->sums, sum_size(depth));
    sample->weight = (struct weight){1, summand.period};
    sample->records = summand.starts_record;
    sample->key = key;
    sample->key.depth = (uint32_t)depth;
#pragma GCC unroll 2
    for (size_t i = 0; i < depth; i++)
        sample->locations[i] = frames[i].location | frames[i].inferred * LOCATION_INFERRED;
}

void backlog_free(struct backlog *backlog);

/* Empties the backlog. */
void sums_add(struct sums *sums, struct backlog *backlog);

/* The first for NULL, and NULL after the last. */
static inline const struct sum *sums_next(const struct sums *sums, const struct sum *sum)
{
    size_t at = sum ? (size_t)((const uint8_t *)sum - sums->all.at) + sum_size(sum->key.depth) : 0;
    return at < sums->all.len ? (const struct sum *)(sums->all.at + at) : NULL;
}

/* Both leave them empty. The first keeps the memory. */
void sums_clear(struct sums *sums);
void sums_free(struct sums *sums);
