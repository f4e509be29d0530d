/* Calls a thread back whenever one of its counts passes a multiple of a period.
 *
 * The kernel's signal only prompts a look at the counts, so none is lost when two fall together. It
 * is SIGURG: a real-time signal would queue up while blocked until SIGIO ended the program, and one
 * that comes after an exec must be harmless. */
#pragma once

#include "count/set.h"

struct overflow_watch;

/* For a set that counts the calling thread, and was opened with the periods of `opts`. */
int overflow_watch_open(struct overflow_watch **out, const struct counter_set *set,
                        const struct tacho_counters_opts *opts, struct tacho_error *error);

/* To be told before the set is switched, since a handler pauses it and must know to resume. */
void overflow_watch_expect(struct overflow_watch *watch, bool counting);

/* Before the set is closed. No handler runs after it. */
void overflow_watch_close(struct overflow_watch *watch);
