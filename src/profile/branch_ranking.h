/* The taken branches of one event, by where they came from and went to. */
#pragma once

#include "profile/ranking.h"

enum branch_end { BRANCH_FROM, BRANCH_TO, BRANCH_ENDS };

struct branch_row {
    const struct key_value *values[BRANCH_ENDS]; /* one for each key */
    struct taken_counts counts;
};

struct branch_ranking {
    const struct profile *profile;
    uint32_t event;
    struct sort_keys keys;
    VEC(struct branch_row) rows; /* the most taken first */
    uint64_t taken;
    struct interner groups;
};

/* Fails if the profile, loaded with `branches`, has none for the event, or a key is not of code. */
int branch_ranking_check(const struct profile *profile, uint32_t event,
                         const struct sort_keys *keys, struct tacho_error *error);

void branch_ranking_build(struct branch_ranking *ranking, const struct profile *profile,
                          uint32_t event, const struct sort_keys *keys);
void branch_ranking_free(struct branch_ranking *ranking);
