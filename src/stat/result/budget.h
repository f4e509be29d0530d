/* Budgets: bounds on what a run may cost, such as "page-faults<=1200" or, against a baseline,
 * "solve:instructions<=+2%". */
#pragma once

#include "base/error.h"
#include "stat/result/quantity.h"
#include "stat/result/result.h"

enum budget_relation { BUDGET_AT_MOST, BUDGET_BELOW, BUDGET_AT_LEAST, BUDGET_ABOVE };

struct budget {
    char *text;    /* as it was typed */
    char *subject; /* [REGION:]NAME */
    enum budget_relation relation;
    double bound;
    const char *unit; /* of the bound: "ns", "bytes", "%", or "" for the subject's own */
    bool relative;    /* the bound is added to the baseline; with "%", as a share of it */
};

/* All zero is no budget. Like other options, they last until tacho ends. */
struct budgets {
    VEC(struct budget) list;
    const char *baseline_path; /* or NULL */
    struct result *baseline;   /* once loaded */
};

int budgets_add(struct budgets *budgets, const char *text, struct tacho_error *error);

/* Loads the baseline, so that a bad one is found before anything runs. Fails if a budget needs a
 * baseline and there is none. */
int budgets_prepare(struct budgets *budgets, struct tacho_error *error);

/* Notes what makes the baseline, if there is one, a doubtful measure for the runs of `label`. */
void budgets_note_baseline(const struct budgets *budgets, const char *label, enum result_span span,
                           struct notes *notes);

/* For two things that are compared: notes it if their spans differ. */
void note_unlike_spans(const char *one, enum result_span one_span, const char *other,
                       enum result_span other_span, struct notes *notes);

/* Adds a sentence to `broken` for each budget that the result breaks or cannot be checked against.
 * True if all hold; otherwise print the sentences and end with EXIT_BUDGET_BROKEN. */
bool budgets_check(const struct budgets *budgets, const struct result *result,
                   struct notes *broken);

/* NULL if the budget holds; otherwise a sentence, for the caller to free. Only a relative budget
 * looks at the baseline. */
char *budget_check(const struct budget *budget, const struct quantities *measured,
                   const struct quantities *baseline);
