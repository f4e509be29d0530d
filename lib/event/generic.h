/* The names that mean the same on every machine: the kernel's hardware, cache and software events,
 * tacho's own, and those of PAPI's presets that equal one of them. */
#pragma once

#include "event/event.h"

struct generic_event {
    const char *name;
    const char *other_name; /* or NULL */
    const char *papi_name;  /* or NULL */
    enum event_kind kind;
    uint32_t type;
    uint64_t config;      /* of a tool event, its enum event_tool */
    const char *constant; /* "PERF_COUNT_SW_TASK_CLOCK"; NULL for a cache or tool event */
    const char *description;
};

extern const struct generic_event generic_events[]; /* ends with an all-zero entry */

/* By any of its names in any letter case, or NULL. */
const struct generic_event *generic_find(const char *name);

/* The generic event that an attr holds, or NULL. */
const struct generic_event *generic_of(const struct perf_event_attr *attr);

/* "ns" or "". */
const char *generic_unit(const struct generic_event *event);
