/* Self and total weight, by function or by any other keys. */
#pragma once

#include "profile/profile.h"
#include "profile/sort_keys.h"

/* A value of a key is a text, a number, or both: a file and its line. */
struct key_value {
    const char *text; /* or NULL */
    uint64_t number;  /* or PROFILE_NONE */
};

enum { FIELD_IS_DECIMAL }; /* a field's value is a text, with this number if it spells one */

/* That of a key of code at one of the profile's addresses, which may be PROFILE_NONE. */
struct key_value address_key_value(const struct profile *profile, uint32_t address,
                                   enum sort_key key);

int key_values_compare(const struct key_value *a, const struct key_value *b, size_t count);

struct shares {
    struct weight self;
    struct weight total; /* of the samples that have it anywhere on their stack, each once */
};

/* The parts of a row's wall time. */
struct state_times {
    uint64_t self_ns[THREAD_STATES], total_ns[THREAD_STATES];
    /* What the rows go by: self, and some of each wait further in, the more the nearer it is. So
     * the callers that tell what a wait is for stand just below it. */
    double prominence;
};

struct ranking_row {
    const struct key_value *values; /* one for each key */
    uint32_t event;
    uint32_t group; /* rows that differ only in their event share it */
    bool inlined;   /* by symbol, and wherever it appears */
    struct shares shares;
    const struct state_times *times; /* NULL unless its event is wall time */
};

struct ranking {
    const struct profile *profile;
    struct sort_keys keys;
    VEC(struct ranking_row) rows; /* by event, then the heaviest first */
    struct interner groups;
    VEC(struct state_times) times;
    struct ranker *ranker; /* until it is finished */

    /* These may be set before that. */
    bool by_self_alone; /* even wall time */
    bool mixes_times;   /* the events in ns go in one order, and first */
};

/* The profile may still be loading. */
void ranking_start(struct ranking *ranking, const struct profile *profile,
                   const struct sort_keys *keys);

/* A tally_sink for a ranking. */
void ranking_add(void *ranking, const struct profile_tally *tally, struct profile_stack stack);

/* Makes the rows. */
void ranking_finish(struct ranking *ranking, bool by_total);

/* A key's value is either that of a frame, or that of a whole tally. */
bool ranking_goes_by_frame(enum sort_key key);
struct key_value ranking_frame_value(const struct profile *profile, uint32_t frame,
                                     enum sort_key key);
struct key_value ranking_tally_value(const struct profile *profile,
                                     const struct profile_tally *tally, enum sort_key key);

/* All zero may be freed too. */
void ranking_free(struct ranking *ranking);
