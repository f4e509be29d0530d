#include "output/profile/tree_table.h"

#include "support/memory.h"

enum { OTHER_COLUMNS = 36, INDENT_LEVELS_MAX = 200 };

/* A node that waits for its line. An only child stands straight below its parent, so that a long
 * chain of calls does not run off to the right. */
struct branch {
    uint32_t node;
    uint32_t level; /* how many forks lie above it */
    bool forks, is_last;
};

struct tree_printer {
    const struct profile *profile;
    const struct tree_options *shape;
    const struct view_options *options;
    const struct terminal *terminal;
    struct tree tree;
    struct table table;
    VEC(struct branch) waiting;
    bool goes_on[INDENT_LEVELS_MAX]; /* whether a fork has branches still to come */
};

static bool is_shown(const struct tree_printer *view, uint32_t node)
{
    struct weight whole = view->profile->events.at[view->shape->event].weight;
    return node && 100 * weight_share(view->tree.nodes.at[node].total, whole) >=
                       view->options->percent_limit;
}

static void push_children(struct tree_printer *view, struct branch parent)
{
    const struct tree_node *nodes = view->tree.nodes.at;
    size_t first = view->waiting.len;
    for (uint32_t child = nodes[parent.node].first_child; is_shown(view, child);
         child = nodes[child].next_sibling)
        VEC_PUSH(&view->waiting, {.node = child});
    size_t count = view->waiting.len - first;
    struct branch *children = count ? &view->waiting.at[first] : NULL;
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t heavier = children[i].node;
        children[i].node = children[count - 1 - i].node;
        children[count - 1 - i].node = heavier;
    }
    /* The outermost lines always fork, or an only child would pass for one of them. */
    bool forks = parent.node && (count > 1 || !parent.level);
    for (size_t i = 0; i < count; i++)
        children[i] = (struct branch){children[i].node,
                                      MIN(parent.level + forks, INDENT_LEVELS_MAX), forks, i == 0};
}

static char *draw_indent(struct tree_printer *view, struct branch branch)
{
    char *indent = allocate(branch.level + 1, sizeof "├─ "), *end = indent;
    if (branch.forks)
        view->goes_on[branch.level - 1] = !branch.is_last;
    for (uint32_t level = 0; level < branch.level; level++) {
        bool joins = branch.forks && level + 1 == branch.level;
        end = stpcpy(end, view->goes_on[level] ? joins ? "├ " : "│ " : joins ? "└ " : "  ");
    }
    return indent;
}

static void add_line(struct tree_printer *view, struct branch branch)
{
    const struct tree_node *node = &view->tree.nodes.at[branch.node];
    const struct profile_function *function = &view->profile->functions.at[node->function];
    struct weight whole = view->profile->events.at[view->shape->event].weight;
    bool self_alone = view->options->hide_total && !view->shape->inverted;
    if (self_alone)
        table_text(&view->table, "");
    else
        share_cell(&view->table, node->total, whole);
    if (self_alone || (node->self.samples && !view->shape->inverted))
        share_cell(&view->table, node->self, whole);
    else
        table_text(&view->table, "");
    weight_cells(&view->table, self_alone ? node->self : node->total, view->options);

    char *indent = draw_indent(view, branch);
    char *name =
        shown_name(function->name, OTHER_COLUMNS + 2 * branch.level, view->options, view->terminal);
    table_cell(&view->table, STYLE_PLAIN, "%s%s%s%s", indent, name,
               node->inlined ? " (inlined)" : "", node->inferred ? " (inferred)" : "");
    free(name);
    free(indent);
    table_cell(&view->table, STYLE_DIM, "%s",
               function->kind == FUNCTION_TRUNCATED ? ""
                                                    : view->profile->dsos.at[function->dso].name);
}

void tree_print(const struct profile *profile, const struct tree_options *shape,
                const struct view_options *options, const struct terminal *terminal)
{
    struct tree_printer view = {
        .profile = profile, .shape = shape, .options = options, .terminal = terminal};
    view.table.hide_titles = options->verbosity == VERBOSITY_QUIET;
    table_column(&view.table, COLUMN_NUMBER, shape->inverted ? "Share" : "Total");
    table_column(&view.table, COLUMN_NUMBER, "Self");
    add_weight_columns(&view.table);
    table_column(&view.table, COLUMN_NAME,
                 shape->inverted ? "Function, then its callers" : "Function");
    table_column(&view.table, COLUMN_NAME, "Binary");

    tree_build(&view.tree, profile, shape);
    push_children(&view, (struct branch){0});
    size_t hidden = view.tree.nodes.len - 1;
    for (; view.waiting.len; hidden--) {
        struct branch branch = view.waiting.at[--view.waiting.len];
        add_line(&view, branch);
        push_children(&view, branch);
    }
    print_heading(profile, shape->event, options, terminal);
    print_view(&view.table, options, terminal);
    print_omitted(hidden, options, terminal);
    table_free(&view.table);
    tree_free(&view.tree);
    VEC_FREE(&view.waiting);
}
