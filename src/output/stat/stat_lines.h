/* What tacho stat found, one event a line, in the fields of perf stat's -x and -j. A region's
 * events are named REGION:EVENT. */
#pragma once

#include <stdio.h>

#include "stat/result/result.h"

struct stat_lines {
    FILE *stream;
    const char *separator; /* NULL for JSON */
    bool timed;            /* each line starts with `at_ns` */
    uint64_t at_ns;
};

void stat_lines_print_counts(const struct stat_lines *lines, const struct result *result);
void stat_lines_print_regions(const struct stat_lines *lines, const struct result *result);
