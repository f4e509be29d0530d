#include "stat/metric/vendor_nodes.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "stat/metric/builtin.h"
#include "support/memory.h"
#include "vendor/catalog.h"

struct node_compiler {
    const struct metric_context *context;
    struct pmu *pmu;
};

/* Before Ice Lake, the formulas count for both threads of a core and halve that, which is right
 * only for whole cores. A task's share is estimated as it is without a file. */
static const char *definition(void *context, const char *name)
{
    const struct node_compiler *c = context;
    if (c->context->whole_cores)
        return NULL;
    if (strcasecmp(name, "CPU_CLK_UNHALTED.THREAD_ANY") == 0)
        return "CPU_CLK_UNHALTED.THREAD"
               " * (1 + CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK)";
    return strcasecmp(name, "INT_MISC.RECOVERY_CYCLES_ANY") == 0 ? "2 * INT_MISC.RECOVERY_CYCLES"
                                                                 : NULL;
}

static bool answer(void *context, enum formula_question question, const char *name, double *value)
{
    const struct node_compiler *c = context;
    return context_answer(c->context, c->pmu, question, name, value);
}

/* What the kernel calls the slots counter and the fields of PERF_METRICS; otherwise NULL. */
static const char *kernel_name(const char *name)
{
    static const char *const names[][2] = {
        {"TOPDOWN.SLOTS", "slots"},
        {"TOPDOWN.SLOTS:perf_metrics", "slots"},
        {"PERF_METRICS.RETIRING", "topdown-retiring"},
        {"PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"},
        {"PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"},
        {"PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"},
        {"PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"},
        {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"},
        {"PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"},
        {"PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i][0]) == 0)
            return names[i][1];
    return NULL;
}

/* Turns Intel's "c1" into "cmask=1". Another suffix is left for the parser to refuse. */
static void add_term(char **terms, const char *suffix)
{
    static const char *const known[][2] = {{"c", "cmask"}, {"e", "edge"},
                                           {"eq", "eq"},   {"i", "inv"},
                                           {"u", "umask"}, {"ocr_msr_val=", "config1"}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t length = strlen(known[i][0]);
        if (text_starts_with(suffix, known[i][0]) && isdigit((unsigned char)suffix[length])) {
            text_append(terms, ",", "%s=%s", known[i][1], suffix + length);
            return;
        }
    }
    text_append(terms, ",", "%s", suffix);
}

/* Cycles take a general counter when the watchdog, or their plain form, has their own. */
static uint32_t counters_for(const struct node_compiler *c, const char *event)
{
    bool watchdog = machine_sysctl(c->context->machine, "nmi_watchdog", 0) > 0;
    bool displaced = text_equal(event, "cpu_clk_unhalted.thread_any") ||
                     (watchdog && (text_equal(event, "cpu_clk_unhalted.thread") ||
                                   text_equal(event, "cpu_clk_unhalted.core")));
    struct event_facts facts = {0};
    catalog_event_facts(c->context->catalog, c->pmu,
                        displaced ? "br_inst_retired.all_branches" : event, &facts);
    return facts.counters;
}

static char *lower_case(const char *text)
{
    char *copy = text_copy(text);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

static int bind_input(const struct node_compiler *c, struct metric_input *input, const char *name,
                      struct tacho_error *error)
{
    if (text_equal(name, DURATION_INPUT))
        return 0;
    char *written = lower_case(kernel_name(name) ?: name), *rest = written;
    char *terms = text_copy(strsep(&rest, ":")), *label = text_copy(written);
    while (rest) {
        char *suffix = strsep(&rest, ":");
        add_term(&terms, suffix);
        text_append(&label, ".", "%s", strchr(suffix, '=') ? strchr(suffix, '=') + 1 : suffix);
    }
    *input = topdown_input(c->pmu, terms, label);
    input->counters = counters_for(c, written);
    free(written);
    free(terms);
    free(label);
    struct event_list list = {0};
    int status = context_parse_input(c->context, input->text, &list, error);
    event_list_free(&list);
    return status;
}

/* The first that this CPU has, of the node's own or else its parent's; precise if it can be. */
static char *event_to_locate(const struct node_compiler *c, const struct vendor_tree *tree,
                             const struct vendor_node *node)
{
    char *names = lower_case(node->locate), *event = NULL;
    for (char *rest = names; rest && !event;) {
        const char *name = text_trim(strsep(&rest, ";"));
        struct event_facts facts;
        if (!catalog_event_facts(c->context->catalog, c->pmu, name, &facts))
            continue;
        event = machine_is_hybrid(c->context->machine)
                    ? text_format("%s/%s/%s", c->pmu->name, name, facts.precise ? "P" : "")
                    : text_format("%s%s", name, facts.precise ? ":P" : "");
    }
    free(names);
    VEC_EACH(above, &tree->nodes)
        if (!event && text_equal(above->name, node->parent))
            return event_to_locate(c, tree, above);
    return event;
}

void vendor_node_compile(struct metric *metric, const struct vendor_node *node,
                         const struct metric_context *context)
{
    struct node_compiler compiler = {context, metric->pmu};
    metric->locate = event_to_locate(&compiler, metric->tree, node);
    if (node->lacks) {
        metric->lacks = text_copy(node->lacks);
        return;
    }
    struct formula_scope scope = {&compiler, .definition = definition, .answer = answer};
    struct tacho_error error;
    int status = formula_parse(&metric->formula, node->formula, &scope, &error);
    metric->inputs = allocate(metric->formula.inputs.len, sizeof *metric->inputs);
    for (size_t i = 0; status == 0 && i < metric->formula.inputs.len; i++)
        status = bind_input(&compiler, &metric->inputs[i], metric->formula.inputs.at[i], &error);
    if (status == 0 && *node->threshold)
        status = formula_parse(&metric->threshold, node->threshold, &scope, &error);
    if (status < 0) {
        metric_drop_formula(metric);
        metric->lacks = text_format("the vendor's formula cannot be used: %.*s",
                                    (int)strcspn(error.message, "\n"), error.message);
    }
}
