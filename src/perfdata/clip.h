/* Makes the samples of a recording fit to stand without those before some time. A wait that began
 * earlier gets shorter, and a group's running totals (:S) leave out what came before. */
#pragma once

#include "perfdata/features.h"
#include "perfdata/group_counts.h"

struct clip {
    const struct described_events *events;
    struct map event_of_id;
    bool reads_groups;
    struct group_counts counts;
};

/* The events must outlast it. */
void clip_start(struct clip *clip, const struct described_events *events);

/* Starts one that goes on from where another is, with its totals back at 0. */
void clip_start_after(struct clip *clip, const struct clip *earlier);

/* Takes all records in turn, and changes them. Samples up to `after_ns` go. */
void clip_records(struct clip *clip, struct bytes *records, uint64_t after_ns);

void clip_free(struct clip *clip);
