/* Counters on one thread, beside those that it has inherited. */
#pragma once

#include "count/set.h"
#include "stat/measure/measure.h"

/* What the threads of a run share. */
struct thread_sets {
    const struct measure_options *options;
    unsigned pass;      /* as for a counter set */
    bool tried, pinned; /* events that fit the counters together get them ahead of the totals */
    bool out_of_breakpoints;
    struct tacho_error failure; /* the first */
};

/* Stopped, or NULL. It leaves the last few descriptors free. */
struct counter_set *thread_set_open(struct thread_sets *sets, pid_t tid, bool enable_on_exec);

void thread_sets_explain(const struct thread_sets *sets, struct notes *notes);

/* Whether any of the events needs a hardware counter, or a breakpoint. */
bool events_use_hardware(const struct event_list *events);
