/* The regions that a program marked with libtacho, as part of a result. */
#pragma once

#include "event/event.h"
#include "region/channel.h"
#include "stat/measure/measure.h"

void regions_report(const struct channel *channel, const struct measure_options *options,
                    struct result *result);

/* Whether the run's other counters may yield to the regions'. regions_report() makes up for it. */
bool regions_may_come_first(const struct measure_options *options);
