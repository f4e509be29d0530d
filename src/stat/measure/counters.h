/* The counters of a run, at all its sites, and what they add up to over a span. */
#pragma once

#include "count/set.h"
#include "run/target/run.h"
#include "stat/measure/measure.h"
#include "stat/measure/thread_rows.h"

struct run_counters {
    const struct measure_options *options;
    struct thread_rows *thread_rows; /* or NULL */
    struct counter_set *set;
    struct run_sites sites;
    char **site_labels; /* of the part that each belongs to, or NULL */
    enum part_kind part_kind;
    /* Where the last interval ended: a row of readings for each site, then each of the counted
     * threads. */
    VEC(struct tacho_reading) interval_start;
};

/* Opens them and hands them to the gate. */
int run_counters_open(struct run_counters *counters, const struct measure_options *options,
                      unsigned pass, struct run *run, struct tacho_error *error);
void run_counters_close(struct run_counters *counters);

enum report_span { WHOLE_RUN, SINCE_LAST_INTERVAL };

/* Fills in the result's events and parts. `wall_ns`, the span's length or NAN, is duration_time. */
void run_counters_report(struct run_counters *counters, enum report_span span, double wall_ns,
                         struct result *result);

/* A reading that did not come from a counter. */
struct tacho_reading exact_reading(uint64_t value, uint64_t span_ns);
