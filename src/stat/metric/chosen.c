/* -M and --metric: turns the definitions that the user chose into metrics. */
#include <strings.h>

#include "base/text.h"
#include "stat/metric/builtin.h"
#include "stat/metric/definitions.h"
#include "stat/metric/metric.h"
#include "support/memory.h"

struct chooser {
    struct metrics *metrics;
    const struct metric_context *context;
    const struct event_list *counted;
    struct definitions definitions;
    const struct metric_definition *current;
};

static const struct event *counted_event(const struct chooser *chooser, const char *name)
{
    VEC_EACH(event, &chooser->counted->events)
        if (strcasecmp(event->name, name) == 0)
            return event;
    return NULL;
}

/* On a hybrid CPU, the core type that the current definition is for; otherwise NULL. */
static struct pmu *core_type(const struct chooser *chooser)
{
    size_t count;
    machine_core_pmus(chooser->context->machine, &count);
    const char *name = chooser->current->pmu;
    return count > 1 && *name ? machine_pmu(chooser->context->machine, name) : NULL;
}

static bool is_event(void *context, const char *name)
{
    const struct chooser *chooser = context;
    return counted_event(chooser, name) || context_source_count(chooser->context, name);
}

static const char *formula_of(void *context, const char *name)
{
    const struct chooser *chooser = context;
    const struct metric_definition *found =
        definitions_find(&chooser->definitions, name, chooser->current);
    if (!found || counted_event(chooser, name))
        return NULL;
    bool named_after_input = found == chooser->current && is_event(context, name);
    return named_after_input ? NULL : found->formula;
}

static bool answer(void *context, enum formula_question question, const char *name, double *value)
{
    const struct chooser *chooser = context;
    return context_answer(chooser->context, core_type(chooser), question, name, value);
}

/* "EVENT:k" on one core type is "PMU/EVENT/k". */
static int parse_on(const struct chooser *chooser, const struct pmu *pmu, const char *name,
                    struct event_list *list, struct tacho_error *error)
{
    size_t length = strcspn(name, ":");
    char *text = text_format("%s/%.*s/%s", pmu->name, (int)length, name,
                             name + length + (name[length] == ':'));
    int status = context_parse_input(chooser->context, text, list, error);
    free(text);
    return status;
}

static void take_event(struct chooser *chooser, struct metric_input *input,
                       const struct event *event)
{
    input->text = text_copy(event->text);
    input->name = text_copy(event->name);
    input->hardware = event->kind == EVENT_HARDWARE;
    input->seconds = event->kind == EVENT_TOOL;
    if (event->encoding_count && encoding_is_cpu_wide(event->encodings) &&
        !chooser->context->whole_cores)
        notes_add(
            &chooser->metrics->notes, NOTE_CAVEAT, "package-events",
            "Some metrics are of a whole package, whatever else runs on it. With -a, all are.");
}

static int bind_input(struct chooser *chooser, struct metric_input *input, const char *name,
                      struct tacho_error *error)
{
    if (strcasecmp(name, DURATION_INPUT) == 0)
        return 0;
    const struct pmu *pmu = core_type(chooser);
    const struct event *counted = pmu ? NULL : counted_event(chooser, name);
    if (counted) {
        take_event(chooser, input, counted);
        return 0;
    }
    struct event_list list = {0};
    int status = context_parse_input(chooser->context, name, &list, error);
    if (status == 0 && pmu && list.events.at[0].kind == EVENT_HARDWARE && !strchr(name, '/'))
        status = parse_on(chooser, pmu, name, &list, error);
    if (status == 0)
        take_event(chooser, input, &list.events.at[list.events.len - 1]);
    event_list_free(&list);
    return status;
}

static int compile(struct chooser *chooser, struct metric *metric, struct tacho_error *error)
{
    bool of_user = chooser->current->source == METRIC_OF_USER;
    struct formula_scope scope = {chooser, formula_of, of_user ? is_event : NULL, answer};
    int status = formula_parse(&metric->formula, chooser->current->formula, &scope, error);
    metric->inputs = allocate(metric->formula.inputs.len, sizeof *metric->inputs);
    for (size_t i = 0; status == 0 && i < metric->formula.inputs.len; i++)
        status = bind_input(chooser, &metric->inputs[i], metric->formula.inputs.at[i], error);
    return status;
}

static bool is_added(const struct metrics *metrics, const char *name)
{
    VEC_EACH(metric, &metrics->list)
        if (result_same_name(metric->name, name))
            return true;
    return false;
}

static int add_metric(struct chooser *chooser, const struct metric_definition *definition,
                      struct tacho_error *error)
{
    chooser->current = definition;
    struct pmu *pmu = core_type(chooser);
    struct metric metric = {
        .name =
            pmu ? text_format("%s/%s", pmu->name, definition->name) : text_copy(definition->name),
        .unit = text_copy(definition->unit),
        .scale = definition->scale,
        .raw_counts = definition->source == METRIC_OF_VENDOR,
        .lacks = definition->lacks ? text_copy(definition->lacks) : NULL,
        .pmu = pmu,
    };
    struct tacho_error cause;
    bool is_new = !is_added(chooser->metrics, metric.name);
    int status = is_new ? compile(chooser, &metric, &cause) : 0;
    if (is_new && status == 0) {
        VEC_PUSH(&chooser->metrics->list, metric);
        return 0;
    }
    if (status < 0) {
        error_describe(error, status, "metric %s: %s", metric.name, cause.message);
        error_remedy(error, "%s", cause.remedy);
    }
    metric_free(&metric);
    return status;
}

/* Vendors have groups such as Flops too, so tacho's own go by their exact spelling. */
static bool is_machine_group(const char *name)
{
    for (const struct machine_metric *metric = machine_metrics; metric->name; metric++)
        if (text_equal(metric->group, name))
            return true;
    return false;
}

static bool is_chosen_by(const struct metric_definition *definition, const char *name)
{
    if (definition->source == METRIC_OF_VENDOR && is_machine_group(name))
        return false;
    return result_same_name(definition->name, name) ||
           (definition_is_in_group(definition, name) &&
            !(definition->lacks && definition->of_machine->optional));
}

/* A group leaves out the metrics that this machine has no events for, unless that is all of them.
 */
static int add_named(struct chooser *chooser, const char *name, struct tacho_error *error)
{
    const struct metric_definition *first = NULL;
    size_t added = 0, left_out = 0;
    struct tacho_error cause = {0};
    VEC_EACH(definition, &chooser->definitions.list) {
        if (first && definition->source != first->source)
            break;
        if (!is_chosen_by(definition, name))
            continue;
        first = first ? first : definition;
        if (add_metric(chooser, definition, &cause) == 0)
            added++;
        else /* the first speaks for its group */
            notes_add_on(&chooser->metrics->notes, left_out++ ? NOTE_DETAIL : NOTE_INCOMPLETE,
                         "metric-left-out", cause.message, "Left out %.*s.",
                         (int)strcspn(cause.message, "\n"), cause.message);
    }
    if (left_out > 1)
        notes_add_on(&chooser->metrics->notes, NOTE_INCOMPLETE, "more-left-out", name,
                     "Metrics of %s that were left out besides: %zu. -v says why.", name,
                     left_out - 1);
    if (!first)
        return definitions_fail_unknown(&chooser->definitions, name, error);
    if (!added && error)
        *error = cause;
    return added ? 0 : cause.code;
}

static int add_list(struct chooser *chooser, const char *list, struct tacho_error *error)
{
    char *copy = text_copy(list);
    int status = 0;
    for (char *rest = copy; rest && status == 0;)
        status = add_named(chooser, text_trim(strsep(&rest, ",")), error);
    free(copy);
    return status;
}

int metrics_add_chosen(struct metrics *metrics, const struct metric_options *options,
                       const struct metric_context *context, const struct event_list *counted,
                       struct tacho_error *error)
{
    struct chooser chooser = {.metrics = metrics, .context = context, .counted = counted};
    int status = definitions_gather(&chooser.definitions, options, context, error);
    for (size_t i = 0; status == 0 && i < options->formulas.len; i++)
        status = add_metric(&chooser, &chooser.definitions.list.at[i], error);
    for (size_t i = 0; status == 0 && i < options->names.len; i++)
        status = add_list(&chooser, options->names.at[i], error);
    definitions_free(&chooser.definitions);
    return status;
}
