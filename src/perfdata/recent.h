/* A sink that keeps only the newest records, behind a preface that makes them a whole recording.
 * A recorder may append on one thread while another makes these calls. */
#pragma once

#include "perfdata/sink.h"
#include "perfdata/source.h"

struct recent;
struct excerpt;

/* It keeps the last `span_ns`, but no more than `size` bytes. Free it by its sink. */
struct recent *recent_new(uint64_t span_ns, size_t size);
struct record_sink *recent_sink(struct recent *recent);

/* From now on it keeps them compressed, and so more of them. */
void recent_compress(struct recent *recent);

/* The rest are for after the sink's begin(), while the events given to that last. */

/* A source of what is kept, and then of all that comes. It ends early at the next call, or if its
 * reader falls behind by as much as is kept. */
struct record_source *recent_follow(struct recent *recent);

/* Whether the run has ended, and the last source did not end early. */
bool recent_was_followed_to_end(struct recent *recent);

/* How many tasks have ended and been forgotten so far. */
uint64_t recent_tasks_forgotten(struct recent *recent);

/* Drops all that is kept, which is all up to that time. */
void recent_forget(struct recent *recent, uint64_t until_ns);

/* What is kept now of the time after `after_ns`. It is cheap to take, and any thread may read it.
 */
struct excerpt *recent_excerpt(struct recent *recent, uint64_t after_ns);
uint64_t excerpt_start_ns(const struct excerpt *excerpt);

/* Its next records, which hold until the next call; or NULL. */
const struct bytes *excerpt_next(struct excerpt *excerpt);
void excerpt_free(struct excerpt *excerpt);

/* Appends the records that are kept now. */
void recent_copy(struct recent *recent, struct bytes *records);

/* Gives such a copy to another sink, from its begin() to its finish(). */
int recent_write(struct recent *recent, const struct bytes *records, struct record_sink *sink,
                 struct notes *notes);
