/* Top-down metrics as a tree with bars, which names the bottleneck and what to look at next. */
#pragma once

#include "output/term/terminal.h"
#include "stat/result/result.h"

struct topdown_view {
    int indent;
    bool advise; /* add the next step, which is too long to repeat for every interval */
    bool all;    /* also the nodes below their thresholds */
};

/* Prints the metrics that have a `parent`; nothing if there are none. */
void topdown_print(const struct result_counts *counts, const struct terminal *terminal,
                   struct topdown_view view);
