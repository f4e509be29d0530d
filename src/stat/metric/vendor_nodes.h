/* Turns a node of the vendor's top-down tree into a metric for one core type. */
#pragma once

#include "stat/metric/metric.h"
#include "vendor/tree.h"

/* Sets the formula, its inputs, the threshold and the event to locate it with. A node that cannot
 * be counted here gets its `lacks`. */
void vendor_node_compile(struct metric *metric, const struct vendor_node *node,
                         const struct metric_context *context);
