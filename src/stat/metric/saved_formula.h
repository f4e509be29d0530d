/* A metric's formula as a result saves it, so that it can be worked out from other counts, on any
 * machine. Its names are duration_time, and eN for the value of the Nth event of the counts. */
#pragma once

#include "stat/metric/formula.h"
#include "stat/result/result.h"

/* One input of a formula: the place of an event, and what to multiply its value by. */
struct saved_input {
    size_t event; /* SIZE_MAX for duration_time */
    double factor;
};

/* For the caller to free; NULL if it would be too long. */
char *saved_formula_text(const struct formula *formula, const struct saved_input *inputs,
                         double scale);

/* `formula` is such a text, parsed. */
double saved_formula_value(const struct formula *formula, const struct result_counts *counts,
                           double wall_ns);
