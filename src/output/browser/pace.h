/* Long work is done a slice at a time, so that no key waits for it. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct pace {
    uint64_t deadline_ns;
    size_t work;  /* in stacks, since the clock was last read */
    bool is_over; /* something was left for the next slice */
};

/* Whether there is time for some more. The first piece always has, and so has a small profile. */
static inline bool pace_allows(struct pace *pace, size_t work)
{
    enum { WORK_BETWEEN_LOOKS = 4096 };
    if (pace->work >= WORK_BETWEEN_LOOKS && !pace->is_over) {
        pace->is_over = clock_now_ns() >= pace->deadline_ns;
        pace->work = 0;
    }
    pace->work += work;
    return !pace->is_over;
}
