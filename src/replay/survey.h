/* What some filters must know of a whole recording before they can judge its first sample. Finding
 * it takes passes of its own. All zero is empty. */
#pragma once

#include "perfdata/source.h"
#include "replay/filter.h"
#include "replay/regions.h"

struct survey {
    uint64_t first_sample, last_sample; /* a wait counts from its start */
    struct extra_span span;             /* of the run or window, if the recording says */
    bool is_dated;
    uint64_t day_offset;   /* a pipe forgets it when it is rewound */
    struct map slow_calls; /* a set */
};

bool survey_is_needed(const struct filter *filter);

/* Leaves the source at its start. Notes which calls count as slow. */
int survey_take(struct survey *survey, struct record_source *source, const struct filter *filter,
                struct notes *notes, struct tacho_error *error);

bool survey_finds_slow(const struct survey *survey, const struct region_call *call);

void survey_free(struct survey *survey);
