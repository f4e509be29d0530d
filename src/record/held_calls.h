/* Leaves out the calls of regions that lie wholly behind a closed gate. A thread may be far from
 * its next edge when the gate opens, so it writes them all, and their beginnings wait here. */
#pragma once

#include "region/trace.h"
#include "support/map.h"

typedef void edge_taker(void *context, const struct region_edge *edges, size_t count);

struct held_calls {
    edge_taker *take; /* gets one thread's edges at a time */
    void *context;
    struct map threads; /* by tid, those that have any */
};

/* For channel_drain(). */
void held_calls_take(void *held_calls, const struct region_edge *edges, size_t count);

/* Hands on those that began before this time, at which the gate was open. */
void held_calls_release(struct held_calls *held, uint64_t open_ns);

/* At a thread's exit or exec. */
void held_calls_end_thread(struct held_calls *held, uint32_t tid, uint64_t time_ns);

void held_calls_free(struct held_calls *held);
