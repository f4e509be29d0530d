/* What the parts of metrics_plan() and metrics_apply() share. */
#pragma once

#include "stat/metric/formula.h"
#include "stat/metric/metrics.h"

struct vendor_tree;

/* The event behind one input of a formula. */
struct metric_input {
    char *text, *name; /* to count it by, and to find it by; both NULL for duration_time */
    bool hardware;     /* it takes a core's counter, and so may be multiplexed */
    bool leads;        /* it must be the first of its group */
    bool seconds;      /* formulas have it in seconds, and results in nanoseconds */
    unsigned group;    /* in built-in top-down: events of one number go together. Otherwise 0 */
    uint32_t counters; /* in a vendor's tree: as in event_facts */

    /* Several groups may count one event. This many of its name come after the one to use. */
    size_t later_copies;
};

struct metric {
    char *name, *unit;
    char *parent;    /* as in result_metric */
    double scale;    /* from the formula's value to the unit */
    bool raw_counts; /* as in perf, the formula takes counts before an event's scale */
    struct formula formula;
    struct metric_input *inputs; /* one for each of the formula's */
    char *lacks;                 /* why it has no formula on this machine, or NULL */
    struct pmu *pmu;             /* the core type that it is for, or NULL */

    /* Of a top-down node. */
    const char *advice;
    char *locate; /* the event whose samples show where it is, or NULL */

    /* Of one from a vendor's tree. */
    const struct vendor_tree *tree;
    struct formula threshold; /* its inputs are nodes; it has no steps if there is none */
    unsigned level, round;
};

struct metrics {
    struct metric_context context;
    VEC(struct metric) list;
    unsigned depth; /* the deepest level of top-down that is wanted */
    bool drills;
    unsigned round; /* of a drill, from 0. Each has runs, and so groups, of its own */
    char *events;
    struct notes notes;
};

void metric_drop_formula(struct metric *metric);
void metric_free(struct metric *metric);

double metric_input_value(const struct metric *metric, size_t place,
                          const struct result_counts *counts, double wall_ns);

/* An event of one core type, given by its terms, under a name of top-down's choice. */
struct metric_input topdown_input(const struct pmu *pmu, const char *terms, const char *label);

/* These add to metrics->list. `counted` holds the events that the user counts anyway. */
int metrics_add_topdown(struct metrics *metrics, const struct metric_options *options,
                        struct tacho_error *error);
int metrics_add_chosen(struct metrics *metrics, const struct metric_options *options,
                       const struct metric_context *context, const struct event_list *counted,
                       struct tacho_error *error);

/* Puts the inputs into groups: sets metrics->events, and each input's later_copies. */
void metrics_group_inputs(struct metrics *metrics, const struct event_list *counted);

/* For a result that has its metrics. */
void metrics_add_notes(const struct metrics *metrics, struct result *result);
