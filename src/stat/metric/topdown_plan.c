/* --topdown: turns the method of each core type into metrics. */
#include <inttypes.h>

#include "base/text.h"
#include "stat/metric/metric.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"

enum { GROUPS_PER_CORE_TYPE = 16 };

struct core_type {
    const struct metric_context *context;
    struct pmu *pmu;
    const struct topdown_method *method;
    bool hybrid; /* names then start with the PMU's */
    unsigned first_group;
};

static const char *definition(void *context, const char *name)
{
    const struct core_type *core = context;
    return topdown_formula(core->method, name);
}

static bool answer(void *context, enum formula_question question, const char *name, double *value)
{
    const struct core_type *core = context;
    return context_answer(core->context, core->pmu, question, name, value);
}

static char *qualified(const struct core_type *core, const char *separator, const char *name)
{
    return core->hybrid && *name ? text_format("%s%s%s", core->pmu->name, separator, name)
                                 : text_copy(name);
}

static struct metric_input input_for(const struct core_type *core, const char *input)
{
    const struct topdown_event *event = topdown_event(core->method, input);
    char *name = qualified(core, ".", input);
    return (struct metric_input){
        .text =
            text_format("%s/config=%#" PRIx64 ",name=%s/", core->pmu->name, event->config, name),
        .name = name,
        .hardware = true,
        .leads = text_equal(input, "slots"),
        .group = core->first_group + event->group,
    };
}

static int add_node(struct metrics *metrics, struct core_type *core,
                    const struct topdown_node *node, struct tacho_error *error)
{
    struct formula_scope scope = {core, .definition = definition, .answer = answer};
    struct metric metric = {.scale = 100};
    int status = formula_parse(&metric.formula, definition(core, node->name), &scope, error);
    if (status < 0)
        return status;
    metric.name = qualified(core, "/", node->name);
    metric.parent = qualified(core, "/", node->parent);
    metric.unit = text_copy("%");
    metric.inputs = allocate(metric.formula.inputs.len, sizeof *metric.inputs);
    for (size_t i = 0; i < metric.formula.inputs.len; i++)
        metric.inputs[i] = input_for(core, metric.formula.inputs.at[i]);
    VEC_PUSH(&metrics->list, metric);
    return 0;
}

static int add_tree(struct metrics *metrics, struct core_type *core, uint64_t level,
                    struct tacho_error *error)
{
    bool has_level_2 = false;
    for (const struct topdown_node *node = topdown_nodes; node->name; node++) {
        if (!definition(core, node->name) || (*node->parent && level < 2))
            continue;
        has_level_2 = has_level_2 || *node->parent;
        int status = add_node(metrics, core, node, error);
        if (status < 0)
            return status;
    }
    if (level >= 2 && !has_level_2)
        notes_add_on(&metrics->notes, NOTE_CAVEAT, "topdown-depth", core->pmu->name,
                     "Top-down has only level 1 on %s.", core->pmu->name);
    if (core->method->caveat)
        notes_add_on(&metrics->notes, NOTE_CAVEAT, "topdown-method", core->method->caveat, "%s",
                     core->method->caveat);
    return 0;
}

static int fail_without_method(struct machine *machine, size_t core_types,
                               struct tacho_error *error)
{
    if (core_types == 0) {
        error_describe(error, -EOPNOTSUPP,
                       "top-down needs hardware counters, and this machine shows none");
        error_remedy(error,
                     "See tacho doctor. Software events and tacho record work without them.");
    } else {
        error_describe(error, -EOPNOTSUPP,
                       "tacho has no top-down method for this CPU (%s), or the kernel does not "
                       "offer its events",
                       machine_cpu(machine)->id);
        error_remedy(error, "Try -M IPC,branches,caches, or the vendor's metrics with --events-dir "
                            "DIR -M TopdownL1.");
    }
    return -EOPNOTSUPP;
}

int metrics_add_topdown(struct metrics *metrics, uint64_t level,
                        const struct metric_context *context, struct tacho_error *error)
{
    size_t count, before = metrics->list.len;
    struct pmu *const *pmus = machine_core_pmus(context->machine, &count);
    for (unsigned i = 0; i < count; i++) {
        struct core_type core = {context, pmus[i], topdown_method_for(context->machine, pmus[i]),
                                 .hybrid = count > 1, .first_group = 1 + i * GROUPS_PER_CORE_TYPE};
        int status = core.method ? add_tree(metrics, &core, level, error) : 0;
        if (status < 0)
            return status;
        if (!core.method)
            notes_add_on(&metrics->notes, NOTE_INCOMPLETE, "no-topdown", pmus[i]->name,
                         "tacho has no top-down method for the %s cores.", pmus[i]->name);
    }
    return metrics->list.len > before ? 0 : fail_without_method(context->machine, count, error);
}
