/* What the parts of metrics_plan() and metrics_apply() share. */
#pragma once

#include "stat/metric/formula.h"
#include "stat/metric/metrics.h"

/* The event behind one input of a formula. */
struct metric_input {
    char *text, *name; /* to count it by, and to find it by; both NULL for duration_time */
    bool hardware;     /* it takes a core's counter, and so may be multiplexed */
    bool leads;        /* it must be the first of its group */
    bool seconds;      /* formulas have it in seconds, and results in nanoseconds */
    unsigned group;    /* in top-down: events of one number go together. Otherwise 0 */

    /* Several groups may count one event. This many of its name come after the one to use. */
    size_t later_copies;
};

struct metric {
    char *name, *unit;
    char *parent; /* as in result_metric */
    double scale; /* from the formula's value to the unit */
    bool
        raw_counts; /* as in perf, the formula takes counts that an event's scale has not touched */
    struct formula formula;
    struct metric_input *inputs; /* one for each of the formula's */
};

struct metrics {
    VEC(struct metric) list;
    char *events;
    struct notes notes;
};

void metric_free(struct metric *metric);

/* These add to metrics->list. `counted` holds the events that the user counts anyway. */
int metrics_add_topdown(struct metrics *metrics, uint64_t level,
                        const struct metric_context *context, struct tacho_error *error);
int metrics_add_chosen(struct metrics *metrics, const struct metric_options *options,
                       const struct metric_context *context, const struct event_list *counted,
                       struct tacho_error *error);

/* Puts the inputs into groups: sets metrics->events, and each input's later_copies. */
void metrics_group_inputs(struct metrics *metrics, const struct event_list *counted);
