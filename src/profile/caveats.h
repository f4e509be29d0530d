/* Notes on a whole profile: where its recordings do not fit together, or show nothing. */
#pragma once

#include "profile/builder.h"
#include "replay/filter.h"

/* `ranks` is the size of the job, or 0. */
void note_missing_ranks(struct profile *profile, uint32_t ranks);
void note_uneven_stacks(struct profile *profile);
void note_uneven_inlining(struct profile *profile);
void note_what_filters_hide(struct profile *profile, const struct filter *filter);

/* Of a recording that is older than run queues and wakers. */
void note_what_waits_lack(const struct wait_reader *waits, const struct profile_options *options,
                          const char *recording, struct notes *notes);
