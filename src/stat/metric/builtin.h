/* The metrics that need only generic events. -M asks for them by name or group; otherwise they
 * appear beside the events of any run that happens to count their inputs. */
#pragma once

#include "stat/metric/formula.h"
#include "stat/result/result.h"

struct builtin_metric {
    const char *name;
    const char *group; /* or "" */
    const char *unit;
    const char *formula;
    const char *beside; /* or NULL if it appears only when asked for */
    const char *description;
};

extern const struct builtin_metric builtin_metrics[]; /* ends with an all-zero entry */

/* The input that stands for the length of the span, in seconds. */
#define DURATION_INPUT "duration_time"

/* Adds a metric beside each event that allows one, unless the counts have one of that name. */
void builtin_add_beside_events(struct result_counts *counts, double wall_ns);
