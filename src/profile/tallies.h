/* Turns a recording's sums into tallies of the profile, with their stacks, threads and timeline. */
#pragma once

#include "profile/addresses.h"
#include "profile/events.h"
#include "profile/frames.h"
#include "profile/sums.h"
#include "replay/replay.h"
#include "support/intern_batch.h"

/* Takes a tally that the profile does not keep, so its `stack` is no index. Equal ones may recur.
 */
typedef void tally_sink(void *context, const struct profile_tally *tally,
                        struct profile_stack stack);

/* For one recording, the last of the profile's. Its owner sets the first group of members, and
 * keeps `events` in step with the recording. */
struct tallier {
    struct profile *profile;
    struct namer *namer;
    struct address_book *addresses; /* or NULL to do without */
    const struct replay *replay;
    tally_sink *sink; /* or NULL */
    void *sink_context;
    const struct event_numbers *events;
    bool starts_at_callers;           /* see struct profile_options */
    uint32_t first_region;            /* the profile's number for the recording's first */
    size_t first_stack, first_sample; /* how many the profile had before */

    struct interner known_threads, known_locations; /* mirrors of the replay's */
    struct named_locations named;
    VEC(uint32_t) threads; /* the profile's plus 1, by the recording's numbers */
    VEC(uint32_t) tallies; /* by sum; PROFILE_NONE if it is filtered out */
    struct map exclusions; /* by location: 1 if the filter excludes it, 2 if not */

    struct intern_batch stacks;
    const struct sum *waiting[INTERN_BATCH]; /* whose stacks those are */

    /* Most stacks have one tally, which needs no table to find it. */
    VEC(uint32_t) first_tallies;
    struct interner further_keys;
    VEC(uint32_t) further_tallies;
};

/* Learns of the replay's new threads and locations. The replay may then go on, on another thread,
 * while sums that it gave before are added. */
void tallier_catch_up(struct tallier *tallier);

/* Leaves out the code that the replay's filter does not want. `last` if no more sums will come. */
void tallier_add(struct tallier *tallier, const struct sums *sums, bool last);

/* After the sums of their samples. The filter looks at the code that they come from. */
void tallier_add_branches(struct tallier *tallier, const struct branch_sums *sums);

/* Counts the sums towards their events, and no more. */
void tallier_count(struct tallier *tallier, const struct sums *sums);

void tallier_end_timeline(struct tallier *tallier, const struct region_call *calls, size_t count);

void tallier_free(struct tallier *tallier);
