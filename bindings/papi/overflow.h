/* Handlers and histograms that a set's events set off. */
#pragma once

#include "event_set.h"

/* No one counter overflows for a derived event, so a timer looks at it instead. */
static inline bool event_is_polled(const struct set_event *event)
{
    return event->trigger.threshold && event->formula.term_count > 1;
}

/* `data` is the set. */
tacho_overflow_handler set_overflowed;
