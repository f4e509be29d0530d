/* Two recordings compared by function. Both are loaded into one profile, and share its functions
 * after match_functions(). A tally's side is profile->threads.at[tally->thread].recording. */
#pragma once

#include "profile/profile.h"

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

struct diff_row {
    uint32_t function;
    struct weight self[DIFF_SIDES], total[DIFF_SIDES];
    /* After less before, as shares of each side's whole, from -1 to 1. */
    double self_change, total_change;
    bool self_is_noise, total_is_noise; /* sampling alone would explain it */
};

struct diff {
    const struct profile *profile;
    uint32_t event;
    struct weight whole[DIFF_SIDES];
    uint64_t stand_ins[DIFF_SIDES]; /* those of its samples that stand for unsampled time */
    VEC(struct diff_row) rows;      /* the largest change of self first */
};

/* The first event that has samples on both sides; or PROFILE_NONE. */
uint32_t diff_common_event(const struct profile *profile);

void diff_build(struct diff *diff, const struct profile *profile, uint32_t event);
void diff_free(struct diff *diff);
