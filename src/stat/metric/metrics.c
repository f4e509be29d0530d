#include "stat/metric/metrics.h"

#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/parse.h"
#include "stat/metric/builtin.h"
#include "stat/metric/metric.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"
#include "vendor/catalog.h"

static int add_asked_for(struct metrics *metrics, const struct metric_options *options,
                         const struct metric_context *context, struct event_list *counted,
                         struct tacho_error *error)
{
    int status = 0;
    if (context->events && *context->events)
        status = events_parse(counted, context->events, context->machine,
                              catalog_names(context->catalog), error);
    if (status == 0 && options->topdown)
        status = metrics_add_topdown(metrics, options->topdown_level, context, error);
    if (status == 0 && (options->names.len || options->formulas.len))
        status = metrics_add_chosen(metrics, options, context, counted, error);
    return status;
}

int metrics_plan(struct metrics **out, const struct metric_options *options,
                 const struct metric_context *context, struct tacho_error *error)
{
    struct metrics *metrics = NEW(struct metrics);
    struct event_list counted = {0};
    int status =
        metrics_asked_for(options) ? add_asked_for(metrics, options, context, &counted, error) : 0;
    if (status == 0)
        metrics_group_inputs(metrics, &counted);
    else
        metrics_free(metrics);
    event_list_free(&counted);
    *out = status == 0 ? metrics : NULL;
    return status;
}

const char *metrics_events(const struct metrics *metrics)
{
    return metrics->events;
}

static const struct result_event *find_input(const struct result_counts *counts,
                                             const struct metric_input *input)
{
    size_t skip = input->later_copies;
    for (size_t i = counts->events.len; i-- > 0;)
        if (text_equal(counts->events.at[i].name, input->name) && skip-- == 0)
            return &counts->events.at[i];
    return result_find_event(counts, input->name);
}

static double input_value(const struct metric *metric, const struct metric_input *input,
                          const struct result_counts *counts, double wall_ns)
{
    if (!input->name)
        return wall_ns / NS_PER_S;
    const struct result_event *event = find_input(counts, input);
    if (!event)
        return NAN;
    return result_event_value(event) / (metric->raw_counts ? event->scale : 1) /
           (input->seconds ? NS_PER_S : 1.0);
}

static double metric_value(const struct metric *metric, const struct result_counts *counts,
                           double wall_ns)
{
    double *inputs = allocate(metric->formula.inputs.len, sizeof *inputs);
    for (size_t i = 0; i < metric->formula.inputs.len; i++)
        inputs[i] = input_value(metric, &metric->inputs[i], counts, wall_ns);
    double value = formula_value(&metric->formula, inputs) * metric->scale;
    free(inputs);
    return value;
}

void metrics_apply(const struct metrics *metrics, struct result_counts *counts, double wall_ns)
{
    result_clear_metrics(counts);
    VEC_EACH(metric, &metrics->list) {
        double value = metric_value(metric, counts, wall_ns);
        struct result_metric *added = result_add_metric(counts, metric->name, metric->unit, value);
        added->parent = metric->parent ? text_copy(metric->parent) : NULL;
    }
    builtin_add_beside_events(counts, wall_ns);
}

static const char *missing_input(const struct metric *metric, const struct result_counts *counts,
                                 double wall_ns)
{
    for (size_t i = 0; i < metric->formula.inputs.len; i++)
        if (isnan(input_value(metric, &metric->inputs[i], counts, wall_ns)))
            return metric->formula.inputs.at[i];
    return NULL;
}

static void note_unknown(const struct metrics *metrics, struct result *result, double wall_ns)
{
    enum { MOST_NOTES = 5 };
    size_t unknown = 0;
    bool topdown_noted = false;
    for (size_t i = 0; i < metrics->list.len; i++) {
        const struct metric *metric = &metrics->list.at[i];
        if (!isnan(result->counts.metrics.at[i].value) || (metric->parent && topdown_noted))
            continue;
        topdown_noted = topdown_noted || metric->parent;
        const char *missing = missing_input(metric, &result->counts, wall_ns);
        if (++unknown > MOST_NOTES)
            continue;
        if (missing && result->never_opened)
            notes_add_on(&result->notes, NOTE_INCOMPLETE, "unknown-metric", metric->name,
                         "%s is unknown, as the gate never opened.", metric->name);
        else if (missing && strcasecmp(missing, DURATION_INPUT) == 0)
            notes_add_on(
                &result->notes, NOTE_INCOMPLETE, "unknown-metric", metric->name,
                "%s is unknown, as tacho did not see for how long the gate was open. If the "
                "program calls prctl, give --prctl=all.",
                metric->name);
        else if (missing)
            notes_add_on(&result->notes, NOTE_INCOMPLETE, "unknown-metric", metric->name,
                         "%s is unknown, as %s was not counted.", metric->name, missing);
        else
            notes_add_on(&result->notes, NOTE_INCOMPLETE, "unknown-metric", metric->name,
                         "%s is unknown: it divides by 0, "
                         "or needs a fact about the machine that is not known.",
                         metric->name);
    }
    if (unknown > MOST_NOTES)
        notes_add(&result->notes, NOTE_INCOMPLETE, "more-unknown-metrics",
                  "Metrics that are unknown besides: %zu.", unknown - MOST_NOTES);
}

static void note_odd_sums(struct result *result)
{
    enum { TOLERATED_PERCENT = 10 };
    VEC_EACH(node, &result->counts.metrics) {
        if (!node->parent)
            continue;
        double sum = 0;
        VEC_EACH(metric, &result->counts.metrics)
            if (topdown_is_child(metric, NULL, node))
                sum += metric->value;
        if (fabs(sum - 100) > TOLERATED_PERCENT)
            notes_add(&result->notes, NOTE_CAVEAT, "topdown-sum",
                      "Top-down's shares add up to %.0f%%, so they are rough at best. If counters "
                      "were shared, try a longer run or --no-multiplex.",
                      sum);
    }
}

void metrics_apply_to_result(const struct metrics *metrics, struct result *result)
{
    double wall_ns = result_wall_ns(result);
    metrics_apply(metrics, &result->counts, wall_ns);
    VEC_EACH(part, &result->parts)
        metrics_apply(metrics, &part->counts, wall_ns);
    VEC_EACH(region, &result->regions)
        metrics_apply(metrics, &region->counts, region->elapsed_ns);
    notes_add_all(&result->notes, &metrics->notes);
    note_unknown(metrics, result, wall_ns);
    note_odd_sums(result);
}

void metric_free(struct metric *metric)
{
    for (size_t i = 0; metric->inputs && i < metric->formula.inputs.len; i++) {
        free(metric->inputs[i].text);
        free(metric->inputs[i].name);
    }
    free(metric->inputs);
    formula_free(&metric->formula);
    free(metric->name);
    free(metric->unit);
    free(metric->parent);
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    VEC_EACH(metric, &metrics->list)
        metric_free(metric);
    VEC_FREE(&metrics->list);
    notes_free(&metrics->notes);
    free(metrics->events);
    free(metrics);
}
