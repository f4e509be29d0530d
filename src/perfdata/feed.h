/* Hands a recorder's records to a replay in the same process, with no file between them. The two
 * ends may be on different threads, and neither waits for the other: what is not taken piles up. */
#pragma once

#include "perfdata/sink.h"
#include "perfdata/source.h"

/* Each end is freed by its own call, in either order. */
void feed_new(struct record_sink **sink, struct record_source **source);

/* Has the sink call `take` whenever it has had records, so that they can be read on its thread and
 * never pile up. A failure is then the sink's. */
void feed_on_records(struct record_sink *sink,
                     int (*take)(void *context, struct tacho_error *error), void *context);

/* How many bytes wait for the source. */
size_t feed_backlog(struct record_sink *sink);
