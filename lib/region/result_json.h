/* The JSON of `tacho stat`, written by a program that measures itself. libtacho links no JSON
 * library, so it has this small writer of its own; a test holds the two to the same fields. */
#pragma once

#include <stdio.h>

#include "base/rank.h"
#include "count/set.h"
#include "region/snapshot.h"

struct standalone_result {
    const char *command; /* words that each end with a NUL */
    size_t command_size;
    int exit_status;
    struct rank rank;
    uint64_t elapsed_ns, measured_ns;
    bool gated;
    const struct counter_set *set;      /* NULL if there are no events */
    const struct tacho_reading *totals; /* one for each event, or NULL */
    const struct region_snapshot *snapshot;
};

void standalone_result_write(const struct standalone_result *result, FILE *out);
