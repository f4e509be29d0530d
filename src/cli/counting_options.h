/* What to count, for stat and compare: events, metrics and functions. */
#pragma once

#include "cli/event_options.h"
#include "stat/measure/measure.h"
#include "stat/metric/metrics.h"

struct counting_options {
    struct event_options events;   /* for event_option_table */
    struct metric_options metrics; /* for metric_option_table */
    struct text_list functions;

    /* Set by counting_options_open(). */
    struct event_list list;
    struct metrics *formulas;
    char *record_target;
};

/* --function. Its offset counts from a counting_options. */
extern const struct cli_option function_option_table[];

/* Counts the events of -e, then `more`, then those that the metrics need. `otherwise` stands in
 * when there is neither -e nor a metric. Both texts may be NULL. */
int counting_options_open(struct counting_options *options, const char *otherwise, const char *more,
                          const struct run_options *run, struct tacho_error *error);

/* Bad usage, unless the request was sound and this machine or user cannot meet it. */
int counting_failure_status(const struct tacho_error *error);

/* The options for measure(), without parts or intervals. */
struct measure_options counting_options_for(const struct counting_options *options,
                                            const struct run_options *run);

/* Also after a failure to open. */
void counting_options_close(struct counting_options *options);
