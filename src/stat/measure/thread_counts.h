/* What is counted for each followed thread, on counters of its own: the calls of functions, and
 * the thread as a whole. */
#pragma once

#include "event/event.h"
#include "event/machine.h"
#include "run/probe/calls.h"
#include "stat/result/result.h"

struct tally_options {
    const struct event_list *events;
    struct machine *machine;
    unsigned pass; /* as for a counter set */
    const char *const *functions;
    size_t function_count;
    bool per_thread;    /* report functions by thread too */
    bool whole_threads; /* count each thread from start to end */
};

struct tally;
struct thread_tally;

/* What the options point to must outlast it. */
struct tally *tally_new(const struct tally_options *options);
void tally_free(struct tally *tally);

const struct tally_options *tally_options(const struct tally *tally);
void tally_gate_moved(struct tally *tally, bool open);

struct thread_tally *tally_thread_begins(struct tally *tally, pid_t tid);
void tally_thread_ends(struct thread_tally *thread);

/* A trap has stopped the thread. Whatever calls begin or end there follow. */
void tally_thread_stopped(struct thread_tally *thread);
void tally_call(struct thread_tally *thread, size_t function, enum call_event event,
                bool by_uprobe);

/* Visits each thread that has been counted whole, with its readings so far. */
void tally_visit_threads(struct tally *tally,
                         void (*visit)(void *context, size_t index, const char *label,
                                       const struct tacho_reading *readings),
                         void *context);

/* Adds a region for each function, with events named like the result's own, and notes. */
void tally_report(const struct tally *tally, struct result *result);
