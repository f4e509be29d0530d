#include "output/stat/topdown.h"

#include <math.h>

#include "base/text.h"
#include "output/term/table.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"

enum { BAR_COLUMNS = 24 };

/* The nodes of one core type. */
struct topdown_tree {
    const struct result_counts *counts;
    const struct result_metric *first;
    struct topdown_view view;
    VEC(const struct result_metric *) worst; /* the bottleneck, then the nodes above it */
};

static bool shows_under(const struct topdown_tree *tree, const struct result_metric *metric,
                        const struct result_metric *parent)
{
    return topdown_is_child(metric, parent, tree->first) &&
           (tree->view.all || topdown_is_in_view(tree->counts, metric));
}

static bool is_useful(const struct result_metric *metric)
{
    const struct topdown_node *node = topdown_node_named(topdown_short_name(metric->name));
    return node && node->useful;
}

static void find_worst(struct topdown_tree *tree)
{
    VEC_EACH(metric, &tree->counts->metrics) {
        const struct result_metric *node = metric->bottleneck ? metric : NULL;
        for (; node; node = *node->parent ? result_find_metric(tree->counts, node->parent) : NULL)
            VEC_PUSH(&tree->worst, node);
        if (tree->worst.len &&
            topdown_is_child(tree->worst.at[tree->worst.len - 1], NULL, tree->first))
            return;
        tree->worst.len = 0;
    }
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

static void add_row(struct table *table, const struct topdown_tree *tree,
                    const struct result_metric *metric, const char *branches)
{
    bool marked = false;
    VEC_EACH(node, &tree->worst)
        marked |= *node == metric;
    enum style style = marked                                 ? STYLE_BOLD
                       : metric->threshold == THRESHOLD_BELOW ? STYLE_DIM
                                                              : STYLE_PLAIN;
    table_cell(table, style, "%s%s", branches, topdown_short_name(metric->name));
    if (isnan(metric->value)) {
        table_cell(table, STYLE_DIM, "unknown");
    } else {
        table_cell(table, style, "%.1f%%", metric->value);
        table_text(table, tree->view.all && metric->threshold == THRESHOLD_ABOVE ? "!" : "");
        add_bar(table,
                is_useful(metric) ? STYLE_GREEN
                : marked          ? STYLE_RED
                                  : STYLE_BLUE,
                metric->value);
    }
    table_end_row(table);
}

/* `trunks` are the lines of the branches further up. */
static void add_children(struct table *table, const struct topdown_tree *tree,
                         const struct result_metric *parent, const char *trunks)
{
    const struct result_metric *last = NULL;
    VEC_EACH(metric, &tree->counts->metrics)
        last = shows_under(tree, metric, parent) ? metric : last;
    VEC_EACH(metric, &tree->counts->metrics) {
        if (!shows_under(tree, metric, parent))
            continue;
        char *branches = text_format("%s%s", trunks, !parent ? "" : metric == last ? "└ " : "├ ");
        char *below = text_format("%s%s", trunks, !parent ? "" : metric == last ? "  " : "│ ");
        add_row(table, tree, metric, branches);
        add_children(table, tree, metric, below);
        free(branches);
        free(below);
    }
}

static void say(const struct terminal *terminal, int indent, const char *label, const char *text)
{
    char *indented = text_format("%*s%s", indent, "", label);
    terminal_paragraph(terminal, STYLE_BOLD, indented, text);
    free(indented);
}

static void print_verdict(const struct topdown_tree *tree, const struct terminal *terminal)
{
    const struct result_metric *end = tree->worst.at[0];
    size_t depth = tree->worst.len;
    bool no_loss = is_useful(tree->worst.at[depth - 1]) && depth <= 2;
    char *verdict = text_copy("");
    for (size_t i = depth; i-- > 0;)
        text_append(&verdict, depth == 2 ? ", mostly " : " > ", "%s%s (%.1f%%)",
                    no_loss && !*verdict ? "none: " : "",
                    topdown_short_name(tree->worst.at[i]->name), tree->worst.at[i]->value);
    say(terminal, tree->view.indent, "bottleneck: ", verdict);
    free(verdict);
    if (tree->view.advise && end->advice && *end->advice)
        say(terminal, tree->view.indent, depth <= 2 ? "next:       " : "meaning:    ", end->advice);
    struct terminal unwrapped = {terminal->stream, .colour = terminal->colour}; /* to be pasted */
    if (tree->view.advise && end->locate)
        say(&unwrapped, tree->view.indent, "find it:    ", end->locate);
}

static void print_tree(struct topdown_tree *tree, const struct terminal *terminal)
{
    const char *name = tree->first->name;
    struct table table = {.indent = tree->view.indent, .hide_titles = !strchr(name, '/')};
    char *title = text_copy_n(name, strcspn(name, "/"));
    table_column(&table, COLUMN_TEXT, title);
    table_column(&table, COLUMN_NUMBER, "");
    table_column(&table, COLUMN_TEXT, "");
    table_column(&table, COLUMN_TEXT, "");
    find_worst(tree);
    add_children(&table, tree, NULL, "");
    if (table.cells.len)
        table_print(&table, terminal);
    if (tree->worst.len)
        print_verdict(tree, terminal);
    table_free(&table);
    VEC_FREE(&tree->worst);
    free(title);
}

void topdown_print(const struct result_counts *counts, const struct terminal *terminal,
                   struct topdown_view view)
{
    struct topdown_tree tree = {.counts = counts, .view = view};
    while ((tree.first = topdown_next_tree(counts, tree.first)))
        print_tree(&tree, terminal);
}
