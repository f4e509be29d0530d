/* A ratio must not set what one core type of a hybrid CPU counted over what all of them did. */
#pragma once

#include "stat/result/result.h"

bool counts_on_some_core_types(const struct result_event *event);

/* The event's value on just the core types that have `confined`, or NAN if that is not known.
 * With a NULL `confined`, its whole value. */
double value_on_core_types_of(const struct result_event *event,
                              const struct result_event *confined);
