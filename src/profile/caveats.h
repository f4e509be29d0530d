/* Notes on a whole profile: where its recordings do not fit together, or show nothing. */
#pragma once

#include "profile/profile.h"
#include "replay/filter.h"

/* `ranks` is the size of the job, or 0. */
void note_missing_ranks(struct profile *profile, uint32_t ranks);
void note_uneven_stacks(struct profile *profile);
void note_uneven_inlining(struct profile *profile);
void note_what_filters_hide(struct profile *profile, const struct filter *filter);
