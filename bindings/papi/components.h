/* The components: perf_event for what a thread or a CPU does, and perf_event_uncore for what
 * belongs to a package. sysdetect has no events, but tools look for it before they ask of devices.
 */
#pragma once

#include "library.h"

enum { MULTIPLEXED_MAX = 384 }; /* events in a set */

struct core_types {
    size_t count;
    struct tacho_core_type at[8];
};

const struct core_types *core_types(void);

/* What a set starts with. */
struct component_defaults {
    int domain, granularity;
};

struct component_defaults *component_defaults(int component);

const char *component_name(int component);
bool component_is_disabled(int component);

/* Fails unless it exists, and the program has not disabled it. */
int component_check(int component);

void components_reset(void);
