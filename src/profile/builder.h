/* Builds a profile bit by bit, from one replay after another:
 *
 *     profile_builder_begin()   for each recording
 *     profile_builder_add()     for each of its samples
 *     profile_builder_flush()   whenever the profile is to be looked at meanwhile
 *     profile_builder_end()     after its last
 *     profile_builder_finish()  once; or whenever the notes have been emptied
 */
#pragma once

#include "profile/tallies.h"

enum { SPANS_MAX = 1000000 };

enum profile_depth {
    DEPTH_STACKS,
    DEPTH_SAMPLED_FRAMES, /* every stack is one location deep */
    DEPTH_COUNTS,         /* only the events' weights: no tallies */
};

struct profile_options {
    struct naming_options naming;
    enum profile_depth depth;
    bool cpus, timeline, core_types_apart;
    bool addresses, branches; /* the second only with the first */
    const char *event;        /* the one in view, for the shares in notes; NULL for the main one */
    bool shows_all_events, omits_unsampled;
    struct field_keys fields; /* whose values the tallies are to keep apart */
    bool starts_at_callers; /* leaves a probed function, which every sample is in, off the stacks */
    bool compares;          /* the recordings are the sides of a diff, not the parts of a whole */

    enum wait_reading waits; /* the replay's must be the same */
    bool only_blocked;       /* and each with its waker */
    bool follows_wakers;     /* into their stacks */
    uint64_t slice_ns;       /* keeps slices of time apart; or 0 */

    /* Lets another thread change the profile, and call the sink, between the calls here. */
    bool in_background;

    /* Unless NULL, takes the tallies in the profile's place, which then has no stacks either, and
     * whose size no longer depends on them. Not with `timeline`. */
    tally_sink *sink;
    void *sink_context;
};

struct profile_builder;

/* Makes the profile empty. The options must outlast the builder. */
struct profile_builder *profile_builder_new(struct profile *profile,
                                            const struct profile_options *options);

/* Takes over the replay, from which the caller gets the samples. */
void profile_builder_begin(struct profile_builder *builder, struct replay *replay,
                           const char *path);
void profile_builder_add(struct profile_builder *builder, const struct replayed_sample *sample);

/* From the last recording's first sample on: fails as finishing would for a key or a field that no
 * event has. */
int profile_builder_check_early(struct profile_builder *builder, struct tacho_error *error);

/* Names the samples added so far, and puts them in the profile. */
void profile_builder_flush(struct profile_builder *builder);

/* Closes the replay. */
void profile_builder_end(struct profile_builder *builder);

/* In place of all those, for a recording that is no perf.data. */
int profile_builder_import(struct profile_builder *builder, const struct imported *imported,
                           const char *path, const struct filter *filter,
                           struct tacho_error *error);

/* Adds the notes on the whole. Fails if the filter asks for a region that no recording has. */
int profile_builder_finish(struct profile_builder *builder, const struct filter *filter,
                           struct tacho_error *error);

/* At any time. The profile stays. */
void profile_builder_free(struct profile_builder *builder);
