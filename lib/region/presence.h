/* Who is inside a region. It lets each stretch of time, or of a count that threads share, be
 * credited once however many of them are inside.
 *
 * A mark shows how far a rising value has been accounted for. Each call that ends is credited with
 * what lies beyond the mark, and a call that finds nobody inside moves the mark past the gap. A
 * thread that is held up half way brings an old value, which moves nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct region_presence {
    uint64_t inside;
    uint64_t marks[];
};

/* Returns by how much. */
static inline uint64_t presence_move_mark(struct region_presence *presence, uint32_t mark,
                                          uint64_t value)
{
    uint64_t *place = &presence->marks[mark], old = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (old < value)
        if (__atomic_compare_exchange_n(place, &old, value, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return value - old;
    return 0;
}

static inline bool presence_is_empty(const struct region_presence *presence)
{
    return !__atomic_load_n(&presence->inside, __ATOMIC_ACQUIRE);
}

/* Each comes after its marks have been moved. */
static inline void presence_join(struct region_presence *presence)
{
    __atomic_fetch_add(&presence->inside, 1, __ATOMIC_RELEASE);
}

static inline void presence_leave(struct region_presence *presence)
{
    __atomic_fetch_sub(&presence->inside, 1, __ATOMIC_RELEASE);
}

/* Takes the fault of its page. */
static inline void presence_touch(struct region_presence *presence, uint32_t marks)
{
    __atomic_fetch_add(&presence->inside, 0, __ATOMIC_RELAXED);
    __atomic_fetch_add(&presence->marks[marks - 1], 0, __ATOMIC_RELAXED);
}
