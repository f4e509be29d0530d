/* Adds up a recording's samples by their locations, before any of those has a name. All zero is
 * empty. */
#pragma once

#include "profile/profile.h"
#include "stack/walker.h"
#include "support/intern_batch.h"

#define LOCATION_INFERRED (UINT32_C(1) << 31)

/* What the samples of one sum share, numbered as in their recording. Its locations follow it,
 * some with LOCATION_INFERRED. */
struct sum_key {
    uint32_t event, thread, cpu, region;
    uint32_t fields, timing; /* as in the profile */
    uint8_t truncated;
    uint8_t unsampled;      /* they only stand for CPU time that has none, and have no locations */
    uint16_t lacks_address; /* as do waits that were recorded without privilege */
};

struct sum {
    struct weight weight;
    uint64_t records; /* samples, but counting those that read a group once */
};

struct summand {
    uint64_t time, period;
    bool starts_record;
};

struct sums {
    struct interner keys;
    VEC(struct sum) totals; /* by the number of their key */
    size_t size;            /* about how many bytes those two take */
    bool keeps_samples;
    VEC(struct profile_sample) samples; /* each with its sum in place of a tally */

    struct intern_batch batch;
    struct summand waiting[INTERN_BATCH];
};

/* `frames` may be none. */
void sums_add(struct sums *sums, const struct sum_key *key, const struct frame *frames,
              size_t depth, struct summand summand);

/* Call this before looking at the sums: the last few samples wait in a batch. */
void sums_settle(struct sums *sums);

/* Forgets them all, but keeps the memory. */
void sums_clear(struct sums *sums);

static inline const struct sum_key *sum_key(const struct sums *sums, size_t sum)
{
    return sums->keys.items.at[sum].bytes;
}

static inline const uint32_t *sum_locations(const struct sums *sums, size_t sum, size_t *depth)
{
    *depth = (sums->keys.items.at[sum].size - sizeof(struct sum_key)) / sizeof(uint32_t);
    return (const uint32_t *)(sum_key(sums, sum) + 1);
}

void sums_free(struct sums *sums);
