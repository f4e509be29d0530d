/* What a metric's formula may depend on besides counts: the machine, and the kind of run. */
#pragma once

#include "event/event.h"
#include "event/machine.h"
#include "stat/metric/formula.h"

struct catalog;

struct metric_context {
    struct machine *machine;
    struct catalog *catalog;   /* the vendor's files, or NULL */
    const char *events;        /* what the user counts anyway, as event text; or NULL */
    bool whole_cores;          /* the run counts CPUs, not tasks */
    const char *record_target; /* the words that have tacho record measure the same; or NULL */
};

/* Appends the one event that an input of a formula names. */
int context_parse_input(const struct metric_context *context, const char *input,
                        struct event_list *list, struct tacho_error *error);

/* On how many PMUs the input is counted; 0 if it is no event here. */
size_t context_source_count(const struct metric_context *context, const char *input);

/* For formula_scope.answer. `pmu` is the core type that the formula is for, or NULL. */
bool context_answer(const struct metric_context *context, const struct pmu *pmu,
                    enum formula_question question, const char *name, double *value);

/* The rate of the time-stamp counter, or NAN. */
double context_tsc_hertz(const struct machine *machine);
