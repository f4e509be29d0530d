/* Top-down metrics as a tree with bars, which names the bottleneck and what to look at next. */
#pragma once

#include "output/term/terminal.h"
#include "stat/result/result.h"

/* Prints the metrics that have a `parent`; nothing if there are none. `advise` adds the next step,
 * which is too long to repeat for every interval. */
void topdown_print(const struct result_counts *counts, const struct terminal *terminal, int indent,
                   bool advise);
