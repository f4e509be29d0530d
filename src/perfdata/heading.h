/* What a sink's begin() was given, kept so that more recordings can begin alike. */
#pragma once

#include "perfdata/sink.h"

struct heading {
    const struct described_events *events; /* not copied */
    struct features features;
    struct extra_start start;
};

void heading_keep(struct heading *heading, const struct described_events *events,
                  const struct features *features, const struct extra_start *start);

/* Calls the sink's begin(). */
int heading_give(const struct heading *heading, struct record_sink *sink);

void heading_free(struct heading *heading);
