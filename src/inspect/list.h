/* The events and metrics of a machine that match a search, each as it would be typed. */
#pragma once

#include "base/vec.h"
#include "support/notes.h"
#include "vendor/catalog.h"

struct listed {
    char *name;
    const char *kind; /* "hardware", "cache", "software", "tool", "pmu", "tracepoint" or "metric" */
    char *also;       /* its other names, or a metric's groups */
    char *description;
    const char *opens; /* an access_name(); on a saved machine, "privileged" or "" */
};

struct listing {
    VEC(struct listed) items;
    struct notes notes;
};

struct listing_request {
    char **patterns; /* kinds, globs or parts of a name or description; ends with NULL. Any may
                        match */
    bool try_opening;
    bool fold_tracepoints; /* with no pattern, a note stands for them all */
};

int listing_make(struct listing *listing, const struct listing_request *request,
                 struct machine *machine, struct catalog *catalog, struct tacho_error *error);
void listing_free(struct listing *listing);
