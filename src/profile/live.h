/* The profile of a run that is going on, in which older samples fade. Its memory does not grow with
 * the run: now and then it is made anew from the records that are still kept. */
#pragma once

#include "perfdata/recent.h"
#include "profile/builder.h"
#include "profile/fading.h"

/* Starts as zeros, but for the first three members. It may not move. */
struct live_profile {
    struct recent *recent;
    struct replay_options replaying;
    struct profile_options building;

    struct profile profile;
    bool has_ended; /* it holds the run's last samples, which no longer fade */

    struct profile_builder *builder; /* NULL while it does not follow the run */
    struct replay *replay;
    struct fading fading;
    uint64_t aged_until_ns, forgotten_until_ns;
    uint64_t begun_ns, tasks_forgotten_before;
};

/* Takes in what has come. Nothing that pointed into the profile, or numbered its parts, holds. */
void live_profile_update(struct live_profile *live);

/* Lets go of the run until the next update, however far off that is. The profile stays. */
void live_profile_rest(struct live_profile *live);

/* The next update leaves out the samples that were taken until now. */
void live_profile_forget(struct live_profile *live);

void live_profile_free(struct live_profile *live);
