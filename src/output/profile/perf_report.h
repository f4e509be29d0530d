/* A ranking in the very text of `perf report --stdio`. */
#pragma once

#include "output/profile/perf_graph.h"
#include "output/profile/report_text.h"
#include "profile/sort_keys.h"
#include "replay/filter.h"

/* A column is a sort key, or one of these. */
enum { SHOWS_SELF = SORT_KEY_COUNT, SHOWS_CHILDREN, SHOWS_SAMPLES, SHOWS_PERIOD, COLUMN_CHOICES };

struct perf_columns {
    unsigned at[COLUMN_CHOICES];
    size_t len;
};

bool perf_columns_have(const struct perf_columns *columns, unsigned column);

/* All zero is perf's default. */
struct perf_report {
    struct perf_columns fields; /* of -F */
    struct graph_options graph;
    struct filter names;   /* picks rows, whose shares stay those of all samples */
    const char *separator; /* or NULL */
};

/* The value of -F: "overhead,sym". Adds its keys to `keys` too. */
int perf_fields_parse(struct perf_columns *fields, struct sort_keys *keys, const char *text,
                      struct tacho_error *error);

/* With `event` PROFILE_NONE, each that has samples in turn. The profile has its stacks. */
void perf_report_print(FILE *stream, const struct profile *profile, uint32_t event,
                       const struct sort_keys *keys, const struct perf_report *report,
                       const struct view_options *options);

/* Of --stats, the lines that tell of samples. */
void perf_stats_print(FILE *stream, const struct profile *profile);
