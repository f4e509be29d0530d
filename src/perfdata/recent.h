/* A sink that keeps only the newest records, behind a preface that makes them a whole recording.
 * A recorder may append on one thread while another makes these calls. */
#pragma once

#include "perfdata/sink.h"
#include "perfdata/source.h"

struct recent;

/* It keeps what came within `span_ns`, but no more than `size` bytes of it. Free it by its sink. */
struct recent *recent_new(uint64_t span_ns, size_t size);
struct record_sink *recent_sink(struct recent *recent);

/* The rest are for after the sink's begin(), while the events given to that last. */

/* A source of what is kept, and then of all that comes. It ends early at the next call, or if its
 * reader falls behind by as much as is kept. */
struct record_source *recent_follow(struct recent *recent);

/* Whether the run has ended, and the last source did not end early. */
bool recent_was_followed_to_end(struct recent *recent);

/* How many tasks have ended and been forgotten so far. */
uint64_t recent_tasks_forgotten(struct recent *recent);

/* Appends the records that are kept now. */
void recent_copy(struct recent *recent, struct bytes *records);

/* Gives such a copy to another sink, from its begin() to its finish(). */
int recent_write(struct recent *recent, const struct bytes *records, struct record_sink *sink,
                 struct notes *notes);
