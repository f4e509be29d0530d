/* Puts records from several rings in order of time. A round is one pass over all the rings: once
 * it has ended, nothing can still come that is older than the newest record of the round before.
 * All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/memory.h"

struct timed_record {
    uint64_t time;
    const void *bytes; /* not copied */
    uint32_t event;
};

struct order {
    VEC(struct timed_record) queue, scratch;
    size_t taken, ready;
    uint64_t newest_of_last_round;
};

static inline void order_add(struct order *order, struct timed_record record)
{
    VEC_PUSH(&order->queue, record);
}

/* Makes ready at least all that was added before the previous call; with `last`, everything. */
void order_end_round(struct order *order, bool last);

/* The oldest ready record, or NULL. Of those with one time, the first added comes first. */
static inline const struct timed_record *order_take(struct order *order)
{
    enum { AHEAD = 4, LINES = 4 }; /* a record has left the cache while it waited for its round */
    if (order->taken + AHEAD < order->ready)
        prefetch_lines(order->queue.at[order->taken + AHEAD].bytes, LINES);
    return order->taken < order->ready ? &order->queue.at[order->taken++] : NULL;
}

void order_free(struct order *order);
