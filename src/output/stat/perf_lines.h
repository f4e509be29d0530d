/* What tacho stat found, in the very text of perf stat: its table, its -x and its -j. */
#pragma once

#include "output/stat/stat_lines.h"

stat_line_printer perf_print_row, perf_print_csv, perf_print_json;

/* The first lines of a file of -o. */
void perf_print_start(FILE *stream);

/* Round the table's rows. `subject` is as in "for 'ls -l'" and "for process id '12'". */
void perf_print_heading(FILE *stream, const struct result *result, const char *subject);
void perf_print_times(FILE *stream, const struct result *result);

/* Above the rows of intervals. */
void perf_print_titles(FILE *stream, const struct result *interval);
