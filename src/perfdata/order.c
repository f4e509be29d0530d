#include "perfdata/order.h"

#include <string.h>

#include "support/memory.h"

static size_t run_end(const struct timed_record *records, size_t start, size_t count)
{
    size_t end = MIN(start + 1, count);
    while (end < count && records[end - 1].time <= records[end].time)
        end++;
    return end;
}

static void merge(struct timed_record *to, const struct timed_record *from, size_t start,
                  size_t middle, size_t end)
{
    for (size_t at = start, left = start, right = middle; at < end; at++) {
        bool take_left = right == end || (left < middle && from[left].time <= from[right].time);
        to[at] = from[take_left ? left++ : right++];
    }
}

/* Each ring is nearly in order already, so merging the runs that are there beats a general sort. */
static void sort_queue(struct order *order)
{
    size_t count = order->queue.len;
    VEC_RESERVE(&order->scratch, count);
    struct timed_record *from = order->queue.at, *to = order->scratch.at;
    while (run_end(from, 0, count) < count) {
        for (size_t start = 0, end; start < count; start = end) {
            size_t middle = run_end(from, start, count);
            end = run_end(from, middle, count);
            merge(to, from, start, middle, end);
        }
        struct timed_record *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != order->queue.at)
        memcpy(order->queue.at, from, count * sizeof *from);
}

void order_end_round(struct order *order, bool last)
{
    size_t count = order->queue.len -= order->taken;
    if (count)
        memmove(order->queue.at, order->queue.at + order->taken, count * sizeof *order->queue.at);
    order->taken = order->ready = 0;
    if (!count)
        return;
    sort_queue(order);
    uint64_t limit = last ? UINT64_MAX : order->newest_of_last_round;
    while (order->ready < count && order->queue.at[order->ready].time <= limit)
        order->ready++;
    order->newest_of_last_round = order->queue.at[count - 1].time;
}

void order_free(struct order *order)
{
    VEC_FREE(&order->queue);
    VEC_FREE(&order->scratch);
    *order = (struct order){0};
}
