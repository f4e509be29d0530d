/* Tallies that lose weight as time passes, until they are forgotten. All zero is empty. */
#pragma once

#include "profile/profile.h"

enum { HALF_LIFE_S = 5 };

struct faded_weight {
    double samples, period;
};

struct fading {
    struct interner keys;             /* each a tally without its weight, and then its frames */
    VEC(struct faded_weight) weights; /* by key; 0 once forgotten */
};

/* A tally_sink. */
void fading_add(void *fading, const struct profile_tally *tally, struct profile_stack stack);

void fading_age(struct fading *fading, uint64_t ns);

/* Replaces the profile's tallies, its stacks and its events' weights. They hold until the next
 * fading_age(). */
void fading_show(const struct fading *fading, struct profile *profile);

void fading_free(struct fading *fading);
