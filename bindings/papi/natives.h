/* Native events: whatever libtacho can name. Each gets its code when it is first named or listed,
 * and lasts as long as the process. */
#pragma once

#include "library.h"

enum { ANY_CPU = -1 };

struct native {
    int code, component;
    int cpu;          /* of its :cpu=N, or ANY_CPU */
    const char *name; /* as PAPI shows it */
    const char *text; /* as libtacho takes it */
    const char *description, *unit;
    enum tacho_event_kind kind;
    uint32_t flags; /* TACHO_EVENT_SHARED... */

    /* Its place in the listing, if it has one. */
    const struct native *next, *next_mask;
    bool is_listed, is_mask;
};

int native_named(const char *name, const struct native **native);

/* The same for an event that is to be shown under another name than libtacho's. */
int native_defined(const char *name, const char *text, const struct native **native);

/* NULL if there is none. */
const struct native *native_of(int code);

/* The first in a component's listing, or NULL. */
const struct native *natives_first(int component);
