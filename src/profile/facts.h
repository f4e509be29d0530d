/* What a profile knows of its samples, where some came in a format that says less than perf.data.
 */
#pragma once

#include "import/imported.h"
#include "profile/profile.h"

struct fact_need {
    bool applies;
    enum sample_fact fact;
    const char *option; /* that has the need */
};

/* Whether every recording says it. */
bool profile_knows(const struct profile *profile, enum sample_fact fact);

/* Fails for the first need that applies and that a recording does not meet. */
int profile_check_facts(const struct profile *profile, const struct fact_need *needs, size_t count,
                        struct tacho_error *error);

/* Whether no event with samples lacks their number, or their periods. */
bool profile_knows_counts(const struct profile *profile);
bool profile_knows_periods(const struct profile *profile);

/* Fails if samples with periods and samples without have been added up. */
int profile_check_units(const struct profile *profile, struct tacho_error *error);
