/* Finding one's way in the top-down trees of a result. */
#include <math.h>

#include "base/text.h"
#include "stat/metric/topdown.h"

/* Useful work is called the limit only when no kind of loss comes to this many percent. */
#define NOTABLE_LOSS 20.0

const char *topdown_short_name(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : name;
}

static bool share_a_tree(const struct result_metric *metric, const struct result_metric *node)
{
    size_t start = (size_t)(topdown_short_name(node->name) - node->name);
    return metric->parent && strncmp(metric->name, node->name, start) == 0;
}

bool topdown_is_child(const struct result_metric *metric, const struct result_metric *parent,
                      const struct result_metric *in_tree)
{
    return share_a_tree(metric, in_tree) && text_equal(metric->parent, parent ? parent->name : "");
}

const struct result_metric *topdown_next_tree(const struct result_counts *counts,
                                              const struct result_metric *tree)
{
    VEC_EACH(metric, &counts->metrics)
        if (metric->parent && !*metric->parent &&
            (!tree || (metric > tree && !share_a_tree(metric, tree))))
            return metric;
    return NULL;
}

static double weight(const struct result_metric *metric)
{
    const struct topdown_node *node = topdown_node_named(topdown_short_name(metric->name));
    return node && node->useful ? MIN(metric->value, NOTABLE_LOSS) : metric->value;
}

static bool is_worse(const struct result_metric *a, const struct result_metric *b)
{
    return a->threshold != b->threshold ? a->threshold > b->threshold : weight(a) > weight(b);
}

/* Without thresholds, and at level 1, there is none unless all are known: the missing one could be
 * the largest. Deep in a tree, a node is often 0 over 0 because what it measures never happened. */
static const struct result_metric *worst_child(const struct result_counts *counts,
                                               const struct result_metric *tree,
                                               const struct result_metric *parent)
{
    bool must_pass = parent && parent->threshold;
    const struct result_metric *worst = NULL;
    VEC_EACH(metric, &counts->metrics) {
        if (!topdown_is_child(metric, parent, tree) ||
            (must_pass && metric->threshold != THRESHOLD_ABOVE))
            continue;
        if (isnan(metric->value))
            return NULL;
        if (!worst || is_worse(metric, worst))
            worst = metric;
    }
    return worst;
}

const struct result_metric *topdown_bottleneck(const struct result_counts *counts,
                                               const struct result_metric *tree)
{
    const struct result_metric *worst = NULL;
    for (const struct result_metric *child; (child = worst_child(counts, tree, worst));)
        worst = child;
    return worst;
}

static bool leads_to_a_finding(const struct result_counts *counts, const struct result_metric *node)
{
    if (node->threshold == THRESHOLD_ABOVE || (!node->threshold && !isnan(node->value)))
        return true;
    VEC_EACH(child, &counts->metrics)
        if (topdown_is_child(child, node, node) && leads_to_a_finding(counts, child))
            return true;
    return false;
}

static bool is_idle_core_type(const struct result_counts *counts, const struct result_metric *node)
{
    bool other_known = false;
    VEC_EACH(metric, &counts->metrics) {
        if (!metric->parent || isnan(metric->value))
            continue;
        if (share_a_tree(metric, node))
            return false;
        other_known = true;
    }
    return other_known;
}

bool topdown_is_in_view(const struct result_counts *counts, const struct result_metric *node)
{
    if (is_idle_core_type(counts, node))
        return false;
    if (!*node->parent || leads_to_a_finding(counts, node))
        return true;
    /* One that is unknown might have passed, if its parent did. */
    const struct result_metric *parent = result_find_metric(counts, node->parent);
    return isnan(node->value) && parent && parent->threshold != THRESHOLD_BELOW &&
           (!isnan(parent->value) || !*parent->parent);
}
