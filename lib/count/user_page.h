/* The protocol of an event's user page, by which a thread reads its own counters with no system
 * call. The kernel rewrites the page between any two instructions of that thread, so:
 *
 *     do {
 *         sequence = page_begin(page);
 *         ...page_count(), page_times()...
 *     } while (page_changed(page, sequence));
 *
 * The instructions that touch the hardware are parameters, so that tests can stand in for them. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

#define READ_ONCE(field) (*(const volatile uint32_t *)&(field))
#define PAGE_INLINE static inline __attribute__((always_inline))

PAGE_INLINE uint32_t page_begin(const struct perf_event_mmap_page *page)
{
    uint32_t sequence = READ_ONCE(page->lock);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return sequence;
}

PAGE_INLINE bool page_changed(const struct perf_event_mmap_page *page, uint32_t sequence)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return unlikely(READ_ONCE(page->lock) != sequence);
}

/* False if the event is not on a counter now, or user mode may not read it. */
PAGE_INLINE bool page_count(const struct perf_event_mmap_page *page,
                            uint64_t (*read_counter)(uint32_t number), uint64_t *count)
{
    uint32_t index = READ_ONCE(page->index);
    if (unlikely(!index || !page->cap_user_rdpmc))
        return false;
    unsigned spare_bits = -(unsigned)page->pmc_width & 63;
    int64_t counter = (int64_t)(read_counter(index - 1) << spare_bits) >> spare_bits;
    *count = (uint64_t)page->offset + (uint64_t)counter;
    return true;
}

/* For an event that is on a counter. False if the page cannot tell how old its times are. */
PAGE_INLINE bool page_times(const struct perf_event_mmap_page *page, uint64_t (*read_clock)(void),
                            uint64_t *enabled_ns, uint64_t *running_ns)
{
    if (unlikely(!page->cap_user_time))
        return false;
    uint64_t cycles = read_clock();
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    unsigned __int128 product = (unsigned __int128)cycles * page->time_mult;
    uint64_t since_update = page->time_offset + (uint64_t)(product >> (page->time_shift & 63));
    *enabled_ns = page->time_enabled + since_update;
    *running_ns = page->time_running + since_update;
    return true;
}
