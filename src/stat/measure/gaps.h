/* The events that counters could not give: filled in from elsewhere where that is sound, and
 * otherwise explained. */
#pragma once

#include "count/set.h"
#include "run/target/run.h"
#include "stat/measure/measure.h"

/* Before the run. Fails with the cause if nothing that was asked for can be measured. */
int gaps_check(const struct counter_set *set, const struct measure_options *options,
               bool expects_usage, struct tacho_error *error);

/* After it, for the result's own events. */
void gaps_fill_and_explain(const struct counter_set *set, const struct measure_options *options,
                           const struct run_outcome *outcome, struct result *result);
