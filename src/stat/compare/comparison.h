/* Several commands, or saved results, each against the first. */
#pragma once

#include "stat/result/budget.h"
#include "stat/result/rows.h"
#include "support/note_merger.h"

/* At most this share of comparisons of equal commands have a verdict of better or worse. */
#define COMPARISON_RISK 0.05

/* One quantity of one contender. */
struct series {
    VEC(double) values;    /* by round; NAN where it is unknown. A saved result has one */
    double spread;         /* of a saved mean */
    const char *unknown;   /* as in struct quantity; NULL if the contender never had it */
    const char *shortfall; /* likewise, of any run */
    bool lacks_kernel;

    /* Set by comparison_judge(). */
    double median;
    struct change change;
};

struct contender {
    const char *label;
    bool saved;
    enum result_span span; /* the narrowest of its runs */
    uint64_t runs;
    VEC(struct series) series; /* by row */
    struct note_merger notes;
};

/* All zero is empty. */
struct comparison {
    VEC(struct contender) contenders;
    struct quantity_rows rows;
    struct notes notes;
};

/* The label is borrowed. */
void comparison_add_contender(struct comparison *comparison, const char *label, bool saved);

/* Adds one run of a command, or all there is of a saved result. */
void comparison_add_result(struct comparison *comparison, size_t index,
                           const struct result *result);

/* After this, every contender has a series for every row. `tolerance` is a share, such as 0.01. */
void comparison_judge(struct comparison *comparison, double tolerance);

/* Like budgets_check(), on the medians of every contender. Without a baseline, a relative budget
 * counts from the first. */
void comparison_check_budgets(const struct comparison *comparison, const struct budgets *budgets,
                              struct budget_findings *findings);

void comparison_free(struct comparison *comparison);
