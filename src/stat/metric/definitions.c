#include "stat/metric/definitions.h"

#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "stat/metric/builtin.h"
#include "support/memory.h"
#include "vendor/catalog.h"

static int add_of_user(struct definitions *definitions, const char *text, struct tacho_error *error)
{
    const char *start = text + strspn(text, " \t"), *equals = strchr(start, '=');
    if (!equals || equals == start || strcspn(start, "<>@\\") < (size_t)(equals - start)) {
        error_describe(error, -EINVAL, "the metric '%s' has no name", text);
        error_remedy(error, "Write NAME=FORMULA, as in --metric 'ipc=instructions/cycles'.");
        return -EINVAL;
    }
    char *name = text_copy_n(start, (size_t)(equals - start));
    text_trim_end(name);
    VEC_PUSH(&definitions->list, {METRIC_OF_USER, name, equals + 1, "", "", 1, .pmu = ""});
    for (size_t i = 0; i + 1 < definitions->list.len; i++)
        if (result_same_name(definitions->list.at[i].name, name))
            return fail_with(error, -EINVAL, "two metrics are named %s", name);
    return 0;
}

static int add_of_vendor(struct definitions *definitions, struct catalog *catalog,
                         struct tacho_error *error)
{
    const struct catalog_metric *metrics;
    size_t count;
    int status = catalog_metrics(catalog, &metrics, &count, error);
    for (size_t i = 0; status == 0 && i < count; i++) {
        const struct catalog_metric *metric = &metrics[i];
        char *unit;
        double scale = strtod(metric->scale_unit, &unit);
        VEC_PUSH(&definitions->list,
                 {METRIC_OF_VENDOR, text_copy(metric->name), metric->expression, metric->groups,
                  unit, unit == metric->scale_unit ? 1 : scale, .pmu = metric->pmu});
    }
    return status;
}

static void add_for_core(struct definitions *definitions, const struct machine_metric *metric,
                         struct machine *machine, struct pmu *core)
{
    const char *lacks;
    char *formula = machine_metric_formula(metric, machine, core, &lacks);
    VEC_PUSH(&definitions->list,
             {METRIC_BUILT_IN, text_copy(metric->name), formula ?: text_copy("0 / 0"),
              metric->group, metric->unit, 1, core && machine_is_hybrid(machine) ? core->name : "",
              metric, lacks});
}

static void add_of_machine(struct definitions *definitions, struct machine *machine)
{
    size_t count;
    struct pmu *const *cores = machine_core_pmus(machine, &count);
    for (size_t i = 0; i < count; i++)
        for (const struct machine_metric *metric = machine_metrics; metric->name; metric++)
            if (metric->quantity == OF_ARITHMETIC)
                add_for_core(definitions, metric, machine, cores[i]);
    for (const struct machine_metric *metric = machine_metrics; metric->name; metric++)
        if (metric->quantity != OF_ARITHMETIC || !count)
            add_for_core(definitions, metric, machine, NULL);
}

int definitions_gather(struct definitions *definitions, const struct metric_options *options,
                       const struct metric_context *context, struct tacho_error *error)
{
    *definitions = (struct definitions){0};
    VEC_EACH(text, &options->formulas) {
        int status = add_of_user(definitions, *text, error);
        if (status < 0)
            return status;
    }
    int status = add_of_vendor(definitions, context->catalog, error);
    for (const struct builtin_metric *b = builtin_metrics; b->name; b++)
        VEC_PUSH(&definitions->list, {METRIC_BUILT_IN, text_copy(b->name), b->formula, b->group,
                                      b->unit, 1, .pmu = ""});
    add_of_machine(definitions, context->machine);
    return status;
}

void definitions_free(struct definitions *definitions)
{
    VEC_EACH(definition, &definitions->list) {
        free(definition->name);
        if (definition->of_machine)
            free((char *)definition->formula);
    }
    VEC_FREE(&definitions->list);
}

/* A formula sees only its own source and later ones, so that no user's name can change the
 * meaning of a vendor's metric. */
const struct metric_definition *definitions_find(const struct definitions *definitions,
                                                 const char *name,
                                                 const struct metric_definition *user)
{
    VEC_EACH(definition, &definitions->list)
        if (definition->source >= user->source && result_same_name(definition->name, name) &&
            ((!*user->pmu && !definition->of_machine) || !*definition->pmu ||
             text_equal(definition->pmu, user->pmu)))
            return definition;
    return NULL;
}

bool definition_is_in_group(const struct metric_definition *definition, const char *group)
{
    for (const char *at = definition->groups; *at; at += *at == ';') {
        size_t length = strcspn(at, ";");
        if (length == strlen(group) && strncasecmp(at, group, length) == 0)
            return true;
        at += length;
    }
    return false;
}

int definitions_fail_unknown(const struct definitions *definitions, const char *name,
                             struct tacho_error *error)
{
    struct spelling spelling = {.typed = name};
    VEC_EACH(definition, &definitions->list) {
        spelling_offer(&spelling, definition->name);
        char *groups = text_copy(definition->groups);
        for (char *rest = groups; rest;)
            spelling_offer(&spelling, strsep(&rest, ";"));
        free(groups);
    }
    error_describe(error, -ENOENT, "no metric or group of metrics is named '%s'", name);
    if (spelling.nearest[0])
        error_remedy(error, "Did you mean '%s'?", spelling.nearest);
    else
        error_remedy(error, "The built-in groups are IPC, branches, caches, TLB, FLOPS, memory and "
                            "energy; --events-dir "
                            "adds the vendor's metrics. For top-down, give --topdown.");
    return -ENOENT;
}
