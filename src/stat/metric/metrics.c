#include "stat/metric/metrics.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/parse.h"
#include "stat/metric/builtin.h"
#include "stat/metric/core_types.h"
#include "stat/metric/metric.h"
#include "stat/metric/saved_formula.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"
#include "support/shell_words.h"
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
        status = metrics_add_topdown(metrics, options, error);
    if (status == 0 && (options->names.len || options->formulas.len))
        status = metrics_add_chosen(metrics, options, context, counted, error);
    return status;
}

int metrics_plan(struct metrics **out, const struct metric_options *options,
                 const struct metric_context *context, struct tacho_error *error)
{
    struct metrics *metrics = NEW(struct metrics);
    metrics->context = *context;
    metrics->context.events = NULL;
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

/* An input that only some core types have, though its name does not say so; or NULL. */
static const struct result_event *confined_input(const struct metric *metric,
                                                 const struct result_counts *counts)
{
    for (size_t i = 0; i < metric->formula.inputs.len; i++) {
        const struct metric_input *input = &metric->inputs[i];
        const struct result_event *event = input->name ? find_input(counts, input) : NULL;
        if (event && counts_on_some_core_types(event) && !strchr(input->text, '/'))
            return event;
    }
    return NULL;
}

double metric_input_value(const struct metric *metric, size_t place,
                          const struct result_counts *counts, double wall_ns)
{
    const struct metric_input *input = &metric->inputs[place];
    if (!input->name)
        return wall_ns / NS_PER_S;
    const struct result_event *event = find_input(counts, input);
    if (!event)
        return NAN;
    return value_on_core_types_of(event, confined_input(metric, counts)) /
           (metric->raw_counts ? event->scale : 1) / (input->seconds ? NS_PER_S : 1.0);
}

static double metric_value(const struct metric *metric, const struct result_counts *counts,
                           double wall_ns)
{
    double *inputs = allocate(metric->formula.inputs.len, sizeof *inputs);
    for (size_t i = 0; i < metric->formula.inputs.len; i++)
        inputs[i] = metric_input_value(metric, i, counts, wall_ns);
    double value = formula_value(&metric->formula, inputs) * metric->scale;
    free(inputs);
    return value;
}

/* A node that was not counted cannot help another over its threshold. */
static enum threshold threshold_of(const struct metric *metric, const struct result_counts *counts)
{
    const struct formula *formula = &metric->threshold;
    int start = (int)(topdown_short_name(metric->name) - metric->name);
    double *inputs = allocate(formula->inputs.len, sizeof *inputs);
    for (size_t i = 0; i < formula->inputs.len; i++) {
        char *name = text_format("%.*s%s", start, metric->name, formula->inputs.at[i]);
        const struct result_metric *node = result_find_metric(counts, name);
        inputs[i] = node && !isnan(node->value) ? node->value : 0;
        free(name);
    }
    double passes = formula_value(formula, inputs);
    free(inputs);
    return isnan(passes) ? THRESHOLD_NONE : passes != 0 ? THRESHOLD_ABOVE : THRESHOLD_BELOW;
}

static void mark_bottleneck(const struct metrics *metrics, struct result_counts *counts,
                            size_t place)
{
    const struct metric *metric = &metrics->list.at[place];
    struct result_metric *node = &counts->metrics.at[place];
    node->bottleneck = true;
    node->advice = text_copy(metric->advice);
    if (!metric->locate)
        return;
    char *event = shell_quote(metric->locate);
    node->locate = text_format("tacho record -e %s", event);
    if (metrics->context.record_target)
        text_append(&node->locate, " ", "%s", metrics->context.record_target);
    free(event);
}

static void judge_trees(const struct metrics *metrics, struct result_counts *counts)
{
    for (size_t i = 0; i < metrics->list.len; i++)
        if (metrics->list.at[i].tree && !isnan(counts->metrics.at[i].value))
            counts->metrics.at[i].threshold = threshold_of(&metrics->list.at[i], counts);
    for (const struct result_metric *tree = NULL; (tree = topdown_next_tree(counts, tree));) {
        const struct result_metric *worst = topdown_bottleneck(counts, tree);
        if (worst)
            mark_bottleneck(metrics, counts, (size_t)(worst - counts->metrics.at));
    }
}

static void mark_inputs(const struct metric *metric, struct result_counts *counts)
{
    for (size_t i = 0; i < metric->formula.inputs.len; i++) {
        const struct result_event *event =
            metric->inputs[i].name ? find_input(counts, &metric->inputs[i]) : NULL;
        if (event)
            counts->events.at[event - counts->events.at].for_topdown = metric->parent != NULL;
    }
}

void metrics_apply(const struct metrics *metrics, struct result_counts *counts, double wall_ns)
{
    result_clear_metrics(counts);
    VEC_EACH(metric, &metrics->list) {
        double value = metric_value(metric, counts, wall_ns);
        struct result_metric *added = result_add_metric(counts, metric->name, metric->unit, value);
        added->parent = metric->parent ? text_copy(metric->parent) : NULL;
        mark_inputs(metric, counts);
    }
    judge_trees(metrics, counts);
    builtin_add_beside_events(counts, wall_ns);
}

/* NULL where the counts alone do not give the value. */
static char *formula_to_save(const struct metric *metric, const struct result_counts *counts)
{
    struct saved_input *inputs = allocate(metric->formula.inputs.len, sizeof *inputs);
    bool whole = !confined_input(metric, counts);
    for (size_t i = 0; whole && i < metric->formula.inputs.len; i++) {
        const struct metric_input *input = &metric->inputs[i];
        const struct result_event *event = input->name ? find_input(counts, input) : NULL;
        whole = event || !input->name;
        inputs[i].event = event ? (size_t)(event - counts->events.at) : SIZE_MAX;
        inputs[i].factor = (event && metric->raw_counts ? 1 / event->scale : 1) /
                           (input->seconds ? NS_PER_S : 1.0);
    }
    char *text = whole ? saved_formula_text(&metric->formula, inputs, metric->scale) : NULL;
    free(inputs);
    return text;
}

void metrics_apply_to_result(const struct metrics *metrics, struct result *result)
{
    double wall_ns = result_wall_ns(result);
    metrics_apply(metrics, &result->counts, wall_ns);
    for (size_t i = 0; i < metrics->list.len; i++)
        result->counts.metrics.at[i].formula =
            formula_to_save(&metrics->list.at[i], &result->counts);
    VEC_EACH(part, &result->parts)
        metrics_apply(metrics, &part->counts, wall_ns);
    VEC_EACH(region, &result->regions)
        metrics_apply(metrics, &region->counts, region->elapsed_ns);
    metrics_add_notes(metrics, result);
}

void metric_drop_formula(struct metric *metric)
{
    for (size_t i = 0; metric->inputs && i < metric->formula.inputs.len; i++) {
        free(metric->inputs[i].text);
        free(metric->inputs[i].name);
    }
    free(metric->inputs);
    metric->inputs = NULL;
    formula_free(&metric->formula);
}

void metric_free(struct metric *metric)
{
    metric_drop_formula(metric);
    formula_free(&metric->threshold);
    free(metric->lacks);
    free(metric->locate);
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
