/* --drill: runs the command again for each level of top-down's worst branch. */
#pragma once

#include "event/vendor.h"
#include "stat/measure/measure.h"
#include "stat/metric/metrics.h"

/* As measure_in_passes(). The metrics gain the nodes that were opened, and the result their events.
 * `vendor` gives those their names. */
int measure_drilling(struct measurement *out, const struct measure_options *options,
                     struct metrics *metrics, struct vendor_names *vendor,
                     struct tacho_error *error);
