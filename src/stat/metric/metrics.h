/* Metrics, from the options to the numbers:
 *
 *     metrics_plan()      chooses formulas for the machine
 *     metrics_events()    says what to count for them
 *     metrics_apply()     works them out from any counts
 */
#pragma once

#include "base/error.h"
#include "stat/metric/context.h"
#include "stat/metric/options.h"
#include "stat/result/result.h"

struct metrics;

/* With nothing asked for, this reads no file and cannot fail. -EOPNOTSUPP means that the CPU has no
 * top-down method. All that the context points to, but its events, must outlast the metrics. */
int metrics_plan(struct metrics **out, const struct metric_options *options,
                 const struct metric_context *context, struct tacho_error *error);

/* The event text to count after the user's own, with the events of a metric in one group; or "". */
const char *metrics_events(const struct metrics *metrics);

/* Marks the events of each metric, so that a group that must be split keeps them together. The list
 * ends with those of metrics_events(). Where metrics share an event, the earlier one has it. */
void metrics_bond(const struct metrics *metrics, struct event_list *list);

/* Replaces counts->metrics by those asked for (NAN where an input is missing), and those that plain
 * events allow (IPC, GHz, miss rates...), which have `beside` set. `wall_ns` is the length of the
 * span that was counted, or NAN. */
void metrics_apply(const struct metrics *metrics, struct result_counts *counts, double wall_ns);

/* The same for a whole result with its parts and regions. Adds notes on what is unknown, and why.
 */
void metrics_apply_to_result(const struct metrics *metrics, struct result *result);

/* Adds the children of the bottleneck of the whole result, and of each region's. Returns the event
 * text to count for them after all that was counted so far, which may be ""; or NULL at the end of
 * the branch. */
const char *metrics_drill_down(struct metrics *metrics, struct result *result);

void metrics_free(struct metrics *metrics);
