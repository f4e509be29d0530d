/* A sample that reads its group (:S) holds running totals, and a reader charges it with their gain
 * since the sample before. So when one is dropped, its gain must leave the totals too. */
#pragma once

#include "perfdata/decode.h"
#include "support/map.h"

/* All zero is empty. Both are by counter. */
struct group_counts {
    struct map read, written;
};

/* Takes each sample in turn. `kept` is the copy of its record that is to be written, or NULL. */
void group_counts_take(struct group_counts *counts, const struct perf_event_attr *attr,
                       const void *record, const struct sample *sample, uint8_t *kept);

void group_counts_free(struct group_counts *counts);
