/* What is counted for each followed thread, on counters of its own: the calls of functions, and
 * the thread as a whole. */
#pragma once

#include "event/event.h"
#include "event/machine.h"
#include "run/probe/calls.h"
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
struct counted_thread;

/* What the options point to must outlast it. */
struct thread_counts *thread_counts_new(const struct thread_counts_options *options);
void thread_counts_free(struct thread_counts *counts);

const struct thread_counts_options *thread_counts_options(const struct thread_counts *counts);
void thread_counts_gate_moved(struct thread_counts *counts, bool open);

struct counted_thread *counted_thread_begins(struct thread_counts *counts, pid_t tid);
void counted_thread_ends(struct counted_thread *thread);

/* A trap has stopped the thread. Whatever calls begin or end there follow. */
void counted_thread_stopped(struct counted_thread *thread);
void counted_thread_call(struct counted_thread *thread, size_t function, enum call_event event,
                         bool by_uprobe);

/* Visits each thread that has been counted whole, with its readings so far. */
void thread_counts_visit_threads(struct thread_counts *counts,
                                 void (*visit)(void *context, size_t index, const char *label,
                                               const struct tacho_reading *readings),
                                 void *context);

/* Adds a region for each function, with events named like the result's own, and notes. */
void thread_counts_report(const struct thread_counts *counts, struct result *result);
