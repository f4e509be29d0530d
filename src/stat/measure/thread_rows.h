/* The counts of each of a command's threads, with no tracing: as a thread ends, the kernel tells
 * what its copies of the run's counters have counted. On a kernel that does not, each new thread is
 * held until it has counters of its own. */
#pragma once

#include "count/set.h"
#include "run/target/run.h"
#include "stat/measure/measure.h"

struct thread_rows;

/* Whether the options ask for them. Threads that are there already have a site each, and need none.
 */
bool thread_rows_are_wanted(const struct measure_options *options);
bool thread_rows_hold_threads(const struct measure_options *options);

/* The kernel tells only through counters that are each for one CPU, so `sites` must be those. Open
 * the run's counters there after this, and then call thread_rows_follow(). */
struct thread_rows *thread_rows_new(const struct measure_options *options, unsigned pass,
                                    struct run_sites *sites);
int thread_rows_follow(struct thread_rows *rows, struct run *run, const struct counter_set *totals,
                       struct tacho_error *error);
void thread_rows_free(struct thread_rows *rows);

/* Counters of the threads' own come before the totals. Call this before regions open theirs, which
 * then come first. `rows` may be NULL. */
void thread_rows_make_way(struct thread_rows *rows);

/* Hears of new and ended threads. Call it before the two readings below. */
void thread_rows_catch_up(struct thread_rows *rows);

/* Like counter_set_read(), which would scale each CPU's count to the whole time. */
int thread_rows_read_totals(const struct thread_rows *rows, struct tacho_reading *readings);

/* Visits each thread with its readings so far. `index` is the same each time. `notes` is NULL until
 * the run has ended. */
void thread_rows_visit(struct thread_rows *rows, struct notes *notes,
                       void (*visit)(void *context, size_t index, const char *label,
                                     const struct tacho_reading *readings),
                       void *context);
