/* Is B different from A? Trimmed means and their t intervals (Tukey and McLaughlin; Yuen), on
 * logarithms, so that a change is a ratio. docs/compare.md gives the reasons. */
#pragma once

#include <stddef.h>

enum verdict { VERDICT_INCONCLUSIVE, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE };

/* "inconclusive", "same", "better" or "worse". */
const char *verdict_name(enum verdict verdict);

/* B over A, where less is better. A number is NAN if there is none, as when A is 0. */
struct change {
    double ratio, low, high;
    enum verdict verdict;
};

struct change_rules {
    double risk;      /* that the interval misses the truth */
    double tolerance; /* a change that is surely within this share is no change */
    double step;      /* between the values that can occur: 1 for a count; 0 if any can */
};

/* From values taken in turns, so that a[i] and b[i] met the same conditions. A pair with an
 * unknown value is left out. */
struct change change_of_pairs(const double *a, const double *b, size_t count,
                              const struct change_rules *rules);

/* The typical value of some runs. */
struct estimate {
    double value;
    double error;   /* its standard error; NAN if there is no telling */
    double degrees; /* of freedom, of that error */
    double runs;
};

/* Unknown values are left out. */
struct estimate estimate_of(const double *values, size_t count);

/* From runs that were made apart. One with no error is taken to vary as the other does. */
struct change change_of_estimates(struct estimate a, struct estimate b,
                                  const struct change_rules *rules);

/* Of the known values; NAN if there are none. */
double median_of(const double *values, size_t count);

/* The t that Student's distribution exceeds in size with probability `risk`. */
double student_t(double risk, double degrees);
