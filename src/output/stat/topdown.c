#include "output/stat/topdown.h"

#include <math.h>

#include "base/text.h"
#include "output/term/table.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"

enum { BAR_COLUMNS = 24 };

/* Useful work is called the limit only when no kind of loss comes to this many percent. */
#define NOTABLE_LOSS 20.0

/* The nodes of one core type. */
struct topdown_tree {
    const struct result_counts *counts;
    const struct result_metric *first;
};

static bool is_child(const struct topdown_tree *tree, const struct result_metric *metric,
                     const struct result_metric *parent)
{
    return topdown_is_child(metric, parent, tree->first);
}

static const struct topdown_node *node_of(const struct result_metric *metric)
{
    for (const struct topdown_node *node = topdown_nodes; node->name; node++)
        if (text_equal(node->name, topdown_short_name(metric)))
            return node;
    return NULL;
}

static double weight(const struct result_metric *metric)
{
    const struct topdown_node *node = node_of(metric);
    return node && node->useful ? MIN(metric->value, NOTABLE_LOSS) : metric->value;
}

/* NULL unless all of the children are known: the missing one could be the largest. */
static const struct result_metric *worst_child(const struct topdown_tree *tree,
                                               const struct result_metric *parent)
{
    const struct result_metric *worst = NULL;
    VEC_EACH(metric, &tree->counts->metrics) {
        if (!is_child(tree, metric, parent))
            continue;
        if (isnan(metric->value))
            return NULL;
        if (!worst || weight(metric) > weight(worst))
            worst = metric;
    }
    return worst;
}

static void add_bar(struct table *table, enum style style, double percent)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    char bar[BAR_COLUMNS * sizeof "█"] = "", *end = bar;
    long length = lround(fmin(fmax(percent, 0), 100) / 100 * BAR_COLUMNS * 8);
    for (; length >= 8; length -= 8)
        end = stpcpy(end, "█");
    table_cell(table, style, "%s%s", bar, eighths[length]);
}

static void add_row(struct table *table, const struct result_metric *metric, const char *branch,
                    bool marked)
{
    const struct topdown_node *node = node_of(metric);
    enum style style = marked ? STYLE_BOLD : STYLE_PLAIN;
    table_cell(table, style, "%s%s", branch, topdown_short_name(metric));
    if (isnan(metric->value)) {
        table_cell(table, STYLE_DIM, "unknown");
    } else {
        table_cell(table, style, "%.1f%%", metric->value);
        add_bar(table,
                node && node->useful ? STYLE_GREEN
                : marked             ? STYLE_RED
                                     : STYLE_BLUE,
                metric->value);
    }
    table_end_row(table);
}

static void add_children(struct table *table, const struct topdown_tree *tree,
                         const struct result_metric *parent, const struct result_metric *marked)
{
    const struct result_metric *last = NULL;
    VEC_EACH(metric, &tree->counts->metrics)
        last = is_child(tree, metric, parent) ? metric : last;
    VEC_EACH(metric, &tree->counts->metrics)
        if (is_child(tree, metric, parent))
            add_row(table, metric, metric == last ? "└ " : "├ ", metric == marked);
}

static void say(const struct terminal *terminal, int indent, const char *label, const char *text)
{
    char *indented = text_format("%*s%s", indent, "", label);
    terminal_paragraph(terminal, STYLE_BOLD, indented, text);
    free(indented);
}

static void print_verdict(const struct result_metric *worst, const struct result_metric *within,
                          const struct terminal *terminal, int indent, bool advise)
{
    const struct topdown_node *top = node_of(worst), *node = within ? node_of(within) : top;
    char *detail =
        within ? text_format(", mostly %s (%.1f%%)", topdown_short_name(within), within->value)
               : text_copy("");
    char *verdict = text_format("%s%s (%.1f%%)%s", top && top->useful ? "none: " : "",
                                topdown_short_name(worst), worst->value, detail);
    say(terminal, indent, "bottleneck: ", verdict);
    if (advise && node)
        say(terminal, indent, "next:       ", node->advice);
    free(verdict);
    free(detail);
}

static void print_tree(const struct topdown_tree *tree, const struct terminal *terminal, int indent,
                       bool advise)
{
    const struct result_metric *worst = worst_child(tree, NULL);
    const struct result_metric *within = worst ? worst_child(tree, worst) : NULL;
    const char *name = tree->first->name;
    struct table table = {.indent = indent, .hide_titles = !strchr(name, '/')};
    char *title = text_copy_n(name, strcspn(name, "/"));
    table_column(&table, COLUMN_TEXT, title);
    table_column(&table, COLUMN_NUMBER, "");
    table_column(&table, COLUMN_TEXT, "");
    VEC_EACH(metric, &tree->counts->metrics) {
        if (is_child(tree, metric, NULL)) {
            add_row(&table, metric, "", metric == worst);
            add_children(&table, tree, metric, within);
        }
    }
    table_print(&table, terminal);
    if (worst)
        print_verdict(worst, within, terminal, indent, advise);
    table_free(&table);
    free(title);
}

void topdown_print(const struct result_counts *counts, const struct terminal *terminal, int indent,
                   bool advise)
{
    struct topdown_tree tree = {counts, NULL};
    VEC_EACH(metric, &counts->metrics) {
        if (metric->parent && !*metric->parent && (!tree.first || !is_child(&tree, metric, NULL))) {
            tree.first = metric;
            print_tree(&tree, terminal, indent, advise);
        }
    }
}
