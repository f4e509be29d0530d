/* Runs commands in turns, so that whatever drifts on the machine meets all of them alike. */
#pragma once

#include "stat/compare/comparison.h"
#include "stat/measure/measure.h"
#include "support/shell_words.h"

struct entrant {
    size_t contender; /* its place in the comparison */
    struct shell_words command;
    const char *prepare; /* for a shell to run before each run, unmeasured; or NULL */
};

struct rounds {
    VEC(struct entrant) entrants;
    struct measure_options measure; /* whose `run` gives the gate */
    uint64_t warmups, runs;
    bool ignore_failure;
    void (*on_progress)(void *context, uint64_t done, uint64_t all);
    void *context;
};

struct rounds_outcome {
    int exit_status;    /* to end with: not 0 after a failure or an interruption */
    char *error_output; /* the end of what a failing command wrote, or NULL; the caller frees it */
};

/* Each run reads the file on standard input, if there is one, and its output is dropped. An
 * interruption is no failure, so long as every command has been measured. */
int rounds_run(const struct rounds *rounds, struct comparison *comparison,
               struct rounds_outcome *outcome, struct tacho_error *error);
