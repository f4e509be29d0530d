/* --topdown: turns the tree of each core type into metrics. It is the built-in method's down to
 * level 2, and the vendor's file's for more. */
#include <inttypes.h>

#include "base/text.h"
#include "stat/metric/metric.h"
#include "stat/metric/topdown.h"
#include "stat/metric/vendor_nodes.h"
#include "support/memory.h"
#include "vendor/catalog.h"
#include "vendor/folder.h"

enum { GROUPS_PER_CORE_TYPE = 16, BUILT_IN_LEVELS = 2 };

struct core_type {
    const struct metric_context *context;
    struct pmu *pmu;
    const struct topdown_method *method;
    unsigned first_group;
};

/* On a hybrid CPU, names start with the PMU's. */
static char *qualified(const struct pmu *pmu, const char *separator, const char *name)
{
    return machine_is_hybrid(pmu->machine) && *name
               ? text_format("%s%s%s", pmu->name, separator, name)
               : text_copy(name);
}

struct metric_input topdown_input(const struct pmu *pmu, const char *terms, const char *label)
{
    char *name = qualified(pmu, ".", label);
    return (struct metric_input){.text = text_format("%s/%s,name=%s/", pmu->name, terms, name),
                                 .name = name,
                                 .hardware = true,
                                 .leads = text_equal(label, "slots")};
}

static struct metric new_node(struct pmu *pmu, const char *name, const char *parent)
{
    return (struct metric){.name = qualified(pmu, "/", name),
                           .parent = qualified(pmu, "/", parent),
                           .unit = text_copy("%"),
                           .scale = 1,
                           .pmu = pmu};
}

/* The built-in methods. */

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

static struct metric_input input_for(const struct core_type *core, const char *name)
{
    const struct topdown_event *event = topdown_event(core->method, name);
    char *terms = text_format("config=%#" PRIx64, event->config);
    struct metric_input input = topdown_input(core->pmu, terms, name);
    input.group = core->first_group + event->group;
    free(terms);
    return input;
}

static int add_built_in_node(struct metrics *metrics, struct core_type *core,
                             const struct topdown_node *node, struct tacho_error *error)
{
    struct formula_scope scope = {core, .definition = definition, .answer = answer};
    struct formula formula;
    int status = formula_parse(&formula, definition(core, node->name), &scope, error);
    if (status < 0)
        return status;
    struct metric metric = new_node(core->pmu, node->name, node->parent);
    metric.scale = 100;
    metric.formula = formula;
    metric.advice = node->advice;
    metric.locate = metrics->drills ? text_copy(node->locate) : NULL;
    metric.inputs = allocate(formula.inputs.len, sizeof *metric.inputs);
    for (size_t i = 0; i < formula.inputs.len; i++)
        metric.inputs[i] = input_for(core, formula.inputs.at[i]);
    VEC_PUSH(&metrics->list, metric);
    return 0;
}

static int add_built_in_tree(struct metrics *metrics, struct core_type *core,
                             struct tacho_error *error)
{
    unsigned depth = 1;
    for (const struct topdown_node *node = topdown_nodes; node->name; node++) {
        if (!definition(core, node->name) || (*node->parent && metrics->depth < 2))
            continue;
        depth = *node->parent ? 2 : depth;
        int status = add_built_in_node(metrics, core, node, error);
        if (status < 0)
            return status;
    }
    if (depth < metrics->depth)
        notes_add_on(&metrics->notes, depth == 1 ? NOTE_CAVEAT : NOTE_DETAIL, "topdown-depth",
                     core->pmu->name, "Top-down has only %s on %s.",
                     depth == 1 ? "level 1" : "levels 1 and 2", core->pmu->name);
    if (core->method->caveat)
        notes_add_on(&metrics->notes, NOTE_CAVEAT, "topdown-method", core->method->caveat, "%s",
                     core->method->caveat);
    return 0;
}

/* The vendor's trees. */

static const struct metric *metric_named(const struct metrics *metrics, const char *name)
{
    VEC_EACH(metric, &metrics->list)
        if (text_equal(metric->name, name))
            return metric;
    return NULL;
}

static void add_vendor_node(struct metrics *metrics, struct pmu *pmu,
                            const struct vendor_tree *tree, const struct vendor_node *node)
{
    struct metric metric = new_node(pmu, node->name, node->parent);
    metric.tree = tree;
    metric.level = node->level;
    metric.round = metrics->round;
    vendor_node_compile(&metric, node, &metrics->context);

    const struct topdown_node *built_in = topdown_node_named(node->name);
    const struct metric *parent = metric_named(metrics, metric.parent);
    metric.advice = built_in ? built_in->advice : node->description;
    if (!metric.locate)
        metric.locate = text_copy(built_in ? built_in->locate : parent ? parent->locate : "cycles");
    VEC_PUSH(&metrics->list, metric);
}

/* A drill starts with what one group gives: PERF_METRICS has level 2 from Sapphire Rapids on. */
static void add_vendor_tree(struct metrics *metrics, struct pmu *pmu,
                            const struct vendor_tree *tree)
{
    unsigned depth = metrics->depth;
    if (metrics->drills)
        depth = MIN(depth, pmu_alias(pmu, "topdown-mem-bound") ? 2U : 1U);
    VEC_EACH(node, &tree->nodes)
        if (node->level <= depth)
            add_vendor_node(metrics, pmu, tree, node);
}

static void add_children(struct metrics *metrics, size_t place)
{
    const struct metric parent = metrics->list.at[place]; /* the list may move */
    VEC_EACH(metric, &metrics->list)
        if (metric->parent && text_equal(metric->parent, parent.name))
            return;
    VEC_EACH(node, &parent.tree->nodes)
        if (node->level <= metrics->depth &&
            text_equal(node->parent, topdown_short_name(parent.name)))
            add_vendor_node(metrics, parent.pmu, parent.tree, node);
}

static void open_bottlenecks(struct metrics *metrics, const struct result_counts *counts,
                             size_t known)
{
    for (size_t i = 0; i < known; i++)
        if (metrics->list.at[i].tree && counts->metrics.at[i].bottleneck)
            add_children(metrics, i);
}

const char *metrics_drill_down(struct metrics *metrics, struct result *result)
{
    size_t known = metrics->list.len, counted = strlen(metrics->events);
    metrics_apply(metrics, &result->counts, result_wall_ns(result));
    VEC_EACH(region, &result->regions)
        metrics_apply(metrics, &region->counts, region->elapsed_ns);
    metrics->round++;
    open_bottlenecks(metrics, &result->counts, known);
    VEC_EACH(region, &result->regions)
        open_bottlenecks(metrics, &region->counts, known);
    if (metrics->list.len == known)
        return NULL;
    metrics_group_inputs(metrics, &(struct event_list){0});
    return metrics->events + counted + (metrics->events[counted] == ',');
}

/* Choosing. */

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

/* Why there are no deeper levels, and what to do about it. */
static void explain_depth(const struct metric_context *context, struct tacho_error *why)
{
    const struct cpu_identity *cpu = machine_cpu(context->machine);
    if (cpu->vendor != CPU_INTEL) {
        error_describe(why, -EINVAL, "only Intel's CPUs have more than levels 1 and 2");
        error_remedy(why, "Give --td-level 2.");
    } else if (context->catalog) {
        error_describe(why, -EINVAL,
                       "the events folder has no top-down tree of Intel's for this CPU (%s), "
                       "and without one there are only levels 1 and 2",
                       cpu->id);
        error_remedy(why, "Use a whole and recent copy of Intel's perfmon.");
    } else {
        char *command = events_folder_command(cpu);
        error_describe(why, -EINVAL, "without Intel's metric files there are only levels 1 and 2");
        error_remedy(why, "Fetch them: %s", command);
        free(command);
    }
}

static int add_tree(struct metrics *metrics, struct core_type *core, struct tacho_error *error)
{
    const struct vendor_tree *tree = NULL;
    int status = 0;
    if (metrics->depth > BUILT_IN_LEVELS || !core->method)
        status = catalog_tree(core->context->catalog, core->pmu, &tree, error);
    if (status < 0)
        return status;
    if (tree)
        add_vendor_tree(metrics, core->pmu, tree);
    else if (core->method)
        status = add_built_in_tree(metrics, core, error);
    else
        notes_add_on(&metrics->notes, NOTE_INCOMPLETE, "no-topdown", core->pmu->name,
                     "tacho has no top-down method for the %s cores.", core->pmu->name);
    return status;
}

int metrics_add_topdown(struct metrics *metrics, const struct metric_options *options,
                        struct tacho_error *error)
{
    const struct metric_context *context = &metrics->context;
    uint64_t level = options->topdown_level;
    bool as_deep_as_may_be = level == TOPDOWN_DEEPEST || (options->drill && !level);
    metrics->drills = options->drill;
    metrics->depth = as_deep_as_may_be ? TOPDOWN_LEVELS : MAX((unsigned)level, 1U);

    size_t count;
    struct pmu *const *pmus = machine_core_pmus(context->machine, &count);
    for (unsigned i = 0; i < count; i++) {
        struct core_type core = {context, pmus[i], topdown_method_for(pmus[i]),
                                 1 + i * GROUPS_PER_CORE_TYPE};
        int status = add_tree(metrics, &core, error);
        if (status < 0)
            return status;
    }
    bool countable = false, deep = false;
    VEC_EACH(metric, &metrics->list) {
        countable |= !metric->lacks && !*metric->parent;
        deep |= metric->tree != NULL;
    }
    if (metrics->list.len && !countable)
        return fail_with(error, -EOPNOTSUPP, "top-down cannot be counted here, as %s",
                         metrics->list.at[0].lacks);
    if (!countable)
        return fail_without_method(context->machine, count, error);
    if (deep || metrics->depth <= BUILT_IN_LEVELS)
        return 0;
    if (!as_deep_as_may_be) {
        explain_depth(context, error);
        return -EINVAL;
    }
    struct tacho_error why;
    explain_depth(context, &why);
    if (options->drill && machine_cpu(context->machine)->vendor == CPU_INTEL)
        notes_add_error(&metrics->notes, NOTE_CAVEAT, "shallow-drill", "The drill stops early",
                        &why);
    return 0;
}
