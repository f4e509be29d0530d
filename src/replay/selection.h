/* Applies a filter to one recording, but for the parts that look at code. */
#pragma once

#include "replay/survey.h"
#include "replay/tasks.h"

struct selection {
    const struct filter *filter;
    bool takes_all; /* so there is no need to ask it */
    struct survey survey;
    struct time_ranges times; /* the filter's, with times of day put on the recording's clock */
};

/* Leaves the source at its start. Free it even if this fails. */
int selection_start(struct selection *selection, const struct filter *filter,
                    struct record_source *source, struct notes *notes, struct tacho_error *error);

/* By whose it is, and where it was taken. `open` are its thread's regions, or NULL. */
bool selection_takes(const struct selection *selection, const struct origin *origin,
                     const char *comm, const struct regions *regions,
                     const struct replayed_thread *open);

/* Cuts the period of a sample that lasts from `start` to `end` down to the times that are asked
 * for. False if nothing of it is in them. */
bool selection_clips(const struct selection *selection, uint64_t start, uint64_t end,
                     uint64_t *period);

/* Moves `from` to the next part of a stretch that is in those times, and gives that part's end. */
uint64_t selection_next_part(const struct selection *selection, uint64_t *from, uint64_t end);

void selection_free(struct selection *selection);
