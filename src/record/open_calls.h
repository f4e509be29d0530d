/* Counts the calls of each region that have begun and not ended. All zero is empty. */
#pragma once

#include "region/channel.h"
#include "support/notes.h"

struct open_calls {
    int64_t of_region[REGIONS_MAX];
    bool has_gap;
};

void open_calls_take(struct open_calls *calls, const struct region_edge *edges, size_t count);

/* At the end: names the regions that were left unclosed, unless lost edges hide which. */
void open_calls_add_notes(const struct open_calls *calls, const struct channel *channel,
                          struct notes *notes);
