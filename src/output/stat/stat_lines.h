/* What tacho stat found, one event a line, in the fields of perf stat's -x and -j. A region's
 * events are named REGION:EVENT. */
#pragma once

#include <stdio.h>

#include "stat/result/result.h"

struct stat_line {
    const char *part_key, *part; /* or NULL */
    bool has_cpus;               /* the layout of cores, dies, sockets and nodes */
    uint64_t cpus;
    const char *region; /* or NULL */
    bool has_spread;
    const struct result_event *event;   /* or NULL */
    const struct result_metric *metric; /* or NULL */
};

struct stat_lines;
typedef void stat_line_printer(const struct stat_lines *lines, const struct stat_line *line);

struct stat_lines {
    FILE *stream;
    stat_line_printer *print;
    const char *separator; /* of CSV */
    bool timed;            /* each line starts with `at_ns` */
    uint64_t at_ns;
    bool is_summary;  /* of the intervals, so a word stands in place of that time */
    bool no_grouping; /* of digits, in perf's table */
};

stat_line_printer stat_print_csv, stat_print_json;

void stat_lines_print_counts(const struct stat_lines *lines, const struct result *result);
void stat_lines_print_regions(const struct stat_lines *lines, const struct result *result);

/* For printers. perf gives its two clocks in milliseconds. */
bool stat_event_is_clock(const struct result_event *event);
const char *stat_event_unit(const struct result_event *event);
const char *stat_line_absence(const struct result_event *event); /* in place of its value */

/* The caller frees these. */
char *stat_line_in_region(const struct stat_line *line, const char *name);
char *stat_line_metric_label(const struct stat_line *line);
