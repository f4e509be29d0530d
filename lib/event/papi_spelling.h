/* PAPI's spellings of native events: perf::TASK-CLOCK, PERF_COUNT_SW_PAGE_FAULTS, perf_raw::r00c0,
 * perf_event:::NAME, and qualifiers, as in NAME:u=1:k=0. */
#pragma once

#include "event/syntax.h"

/* The same event in perf's syntax, less its modifiers, and the letters of those. */
struct respelled {
    const char *text, *modifiers;
};

/* Returns 1, or 0 if nothing in it is PAPI's own, or a negative errno. */
int papi_respell(const struct event_source *source, const struct written_event *written,
                 struct respelled *out);
