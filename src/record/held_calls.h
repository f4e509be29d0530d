/* Leaves out the calls of regions that lie wholly behind a closed gate. A thread may be far from
 * its next edge when the gate opens, and does not know of a prctl call that tacho has not heard. So
 * it writes all its edges, and they wait here until the gate or a sample shows that they count. */
#pragma once

#include "region/trace.h"
#include "support/map.h"

typedef void edge_taker(void *context, const struct region_edge *edges, size_t count);

struct held_calls {
    edge_taker *take; /* gets one thread's edges at a time */
    void *context;
    struct map threads; /* by tid, those that have any waiting */
};

/* For channel_drain(). */
void held_calls_take(void *held_calls, const struct region_edge *edges, size_t count);

/* Hands on the calls that the thread was in when it was measured. */
void held_calls_see_thread(struct held_calls *held, uint32_t tid, uint64_t time_ns);

/* Once all threads have been seen up to one time. The gate was open at the other. */
void held_calls_settle(struct held_calls *held, uint64_t seen_ns, uint64_t open_ns);

/* At a thread's exit or exec. */
void held_calls_end_thread(struct held_calls *held, uint32_t tid, uint64_t time_ns);

void held_calls_free(struct held_calls *held);
