/* The calls of functions, counted for each thread on counters of its own. */
#pragma once

#include "run/probe/observer.h"
#include "stat/measure/measure.h"

struct function_counts;

/* NULL if the options name no function, which the other calls accept. They must outlast it. `pass`
 * is as for a counter set. */
struct function_counts *function_counts_new(const struct measure_options *options, unsigned pass);
void function_counts_free(struct function_counts *counts);

/* To give to a session. */
struct probe_observer *function_counts_observer(struct function_counts *counts);

/* Once that has ended: gives the totals what they missed while calls had the counters. */
void function_counts_make_up(const struct function_counts *counts, struct result *result);

/* Adds a region for each function, with events named like the result's own,
 * and notes. */
void function_counts_report(const struct function_counts *counts, struct result *result);
