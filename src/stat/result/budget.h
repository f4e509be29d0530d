/* Budgets: bounds on what a run may cost, such as "page-faults<=1200" or, against a baseline,
 * "solve:instructions<=+2%". */
#pragma once

#include "base/error.h"
#include "stat/result/quantity.h"
#include "stat/result/result.h"
#include "stat/result/statistics.h"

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

/* What budgets are checked on. Only those with a sign look at the baseline. */
struct budget_evidence {
    const char *label; /* to start each sentence with, or NULL */
    const struct quantities *measured, *baseline;
    const struct change *changes; /* of each that was measured, if the runs took turns; or NULL */
};

struct budget_findings {
    struct notes broken; /* if there are any, print them and end with EXIT_BUDGET_BROKEN */
    struct notes doubts; /* on those that hold only for want of more runs */
};

/* A budget that cannot be checked is broken. */
void budget_check(const struct budget *budget, const struct budget_evidence *evidence,
                  struct budget_findings *findings);

/* Checks them all. True if they hold. */
bool budgets_check(const struct budgets *budgets, const struct result *result,
                   struct budget_findings *findings);

void budget_findings_free(struct budget_findings *findings);
