/* The part of a profile that is being looked at: one event's tallies, narrowed to those that belong
 * to some rows of a ranking. */
#pragma once

#include "profile/ranking.h"

/* A row's values. It owns their texts, and so holds for any profile. */
struct row_pattern {
    struct sort_keys keys;
    struct key_value values[SORT_KEY_COUNT];
};

struct row_pattern row_pattern_of(const struct sort_keys *keys, const struct key_value *values);

/* As far as the keys that do not go by frame tell. A tally is in the regions around its own too. */
bool row_pattern_has_tally(const struct row_pattern *pattern, const struct profile *profile,
                           const struct profile_tally *tally);

/* Says for each frame whether it fits; NULL if no key goes by frame. The caller frees it. */
bool *row_pattern_frames(const struct row_pattern *pattern, const struct profile *profile);

void row_pattern_free(struct row_pattern *pattern);

/* Starts as zeros, but for its profile. */
struct zoom {
    const struct profile *profile;
    uint32_t event;
    VEC(struct row_pattern) levels; /* as with the filters, the sampled frame must fit */

    /* Set by zoom_update(). */
    VEC(uint32_t) tallies;
    struct weight whole;
    uint32_t *function_of_frame; /* as a tree takes it */
};

/* After any change to the first three members, or to the profile. */
void zoom_update(struct zoom *zoom);
void zoom_free(struct zoom *zoom);
