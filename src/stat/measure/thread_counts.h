/* What is counted for each followed thread, on counters of its own: the calls of functions, and
 * the thread as a whole. */
#pragma once

#include "event/event.h"
#include "event/machine.h"
#include "run/probe/observer.h"
#include "stat/result/result.h"

struct thread_counts_options {
    const struct event_list *events;
    struct machine *machine;
    unsigned pass; /* as for a counter set */
    const char *const *functions;
    size_t function_count;
    bool per_thread;    /* report functions by thread too */
    bool whole_threads; /* count each thread from start to end */
};

struct thread_counts;

/* What the options point to must outlast it. */
struct thread_counts *thread_counts_new(const struct thread_counts_options *options);
void thread_counts_free(struct thread_counts *counts);

/* To give to a session. NULL for NULL. */
struct probe_observer *thread_counts_observer(struct thread_counts *counts);

/* Visits each thread that has been counted whole, with its readings so far. */
void thread_counts_visit_threads(struct thread_counts *counts,
                                 void (*visit)(void *context, size_t index, const char *label,
                                               const struct tacho_reading *readings),
                                 void *context);

/* Adds a region for each function, with events named like the result's own, and notes. */
void thread_counts_report(const struct thread_counts *counts, struct result *result);
