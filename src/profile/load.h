/* Makes a profile of one or more files. */
#pragma once

#include "profile/builder.h"

struct load_options {
    struct replay_options replay;
    struct profile_options profile;

    /* Unless NULL, called often. `done` is from 0 to 1, or negative if unknown. */
    void (*progress)(void *context, const char *doing, const char *path, double done);
    void *progress_context;
};

/* Free the profile even if this fails. */
int profile_load(struct profile *profile, const char *const *paths, size_t count,
                 const struct load_options *asked, struct tacho_error *error);
