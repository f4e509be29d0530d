/* --trigger: watches the calls of regions, and says when a slow one is worth a snapshot.
 *
 * One stall makes one snapshot, however many threads it holds up: that comes a moment after the
 * first slow call, and the next no sooner than half of what is kept has been replaced. A call that
 * does not end counts too, while its beginning is still kept. */
#pragma once

#include "perfdata/extras.h"
#include "record/options.h"
#include "support/notes.h"

struct triggers;

/* The options must outlast it. */
struct triggers *triggers_new(const struct window_options *options);
void triggers_free(struct triggers *triggers);

/* Takes any record, for the names of regions and the ends of threads. */
void triggers_follow(struct triggers *triggers, const struct perf_event_attr *attr,
                     const void *record);

/* Some edges of one thread. */
void triggers_take_edges(struct triggers *triggers, const struct recorded_edge *edges,
                         size_t count);

/* Given how far the edges have come: why a snapshot is due, to be freed; or NULL. */
char *triggers_fire(struct triggers *triggers, uint64_t time_ns, bool is_end);

/* Tells of those whose region never ran. */
void triggers_add_notes(const struct triggers *triggers, struct notes *notes);
