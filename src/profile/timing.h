/* Adds a sample to the sums along with its timing: what its thread was doing, who ended that, and
 * in which slice of time. A wait is dealt out among the slices that it lasts through. */
#pragma once

#include "profile/sums.h"
#include "replay/replay.h"

/* Starts as zeros, but for the first group of members. */
struct slicer {
    struct profile *profile;
    const struct replay *replay;
    uint64_t slice_ns; /* or 0 for no slices */
    bool follows_wakers, keeps_samples;

    VEC(struct frame) frames;
    struct profile_timing last_slice;
};

void slicer_add(struct slicer *slicer, struct backlog *backlog,
                const struct replayed_sample *sample, struct sum_key key, const struct chain *chain,
                struct summand summand);

/* The number of the timing of a plain sample. Without a replay, slices go by its clock. */
uint32_t slicer_timing_at(struct slicer *slicer, uint64_t time);

/* For a sum_key or a tally. */
uint32_t profile_number_timing(struct profile *profile, const struct profile_timing *timing);

void slicer_free(struct slicer *slicer);
