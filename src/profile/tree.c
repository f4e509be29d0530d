#include "profile/tree.h"

#include "support/memory.h"

uint32_t *tree_first_alike(const struct profile *profile)
{
    uint32_t *first = allocate(profile->functions.len, sizeof *first);
    uint32_t *of_row = allocate(profile->functions.len, sizeof *of_row);
    struct interner rows = {0};
    for (uint32_t i = (uint32_t)profile->functions.len; i--;) {
        const struct profile_function *function = &profile->functions.at[i];
        const char *row[] = {function->name, profile->dsos.at[function->dso].name};
        first[i] = intern_bytes(&rows, row, sizeof row);
        of_row[first[i]] = i;
    }
    for (uint32_t i = 0; i < profile->functions.len; i++)
        first[i] = of_row[first[i]];
    interner_free(&rows);
    free(of_row);
    return first;
}

void tree_start(struct tree *tree)
{
    *tree = (struct tree){0};
    VEC_PUSH(&tree->nodes, {.function = PROFILE_NONE});
}

static uint32_t child_of(struct tree *tree, uint32_t parent, uint32_t function,
                         const struct profile_frame *frame)
{
    uint64_t *child = map_at(&tree->children, (uint64_t)parent << 32 | function);
    if (!*child) {
        *child = tree->nodes.len;
        VEC_PUSH(&tree->nodes, {function, parent, .inlined = true, .inferred = true});
    }
    tree->nodes.at[*child].inlined &= frame->inlined;
    tree->nodes.at[*child].inferred &= frame->inferred;
    return (uint32_t)*child;
}

static const struct profile_frame *
frame_at(const struct profile *profile, struct profile_stack stack, bool inverted, uint32_t step)
{
    return &profile->frames.at[stack.frames[inverted ? step : stack.depth - 1 - step]];
}

void tree_add(struct tree *tree, const struct profile *profile, const uint32_t *first_alike,
              struct profile_stack stack, bool inverted, struct weight weight)
{
    uint32_t node = 0;
    for (uint32_t step = 0; step < stack.depth; step++) {
        const struct profile_frame *frame = frame_at(profile, stack, inverted, step);
        node = child_of(tree, node, first_alike[frame->function], frame);
    }
    weight_add(&tree->nodes.at[node].self, weight);
}

/* Of a focus that recurs, the first appearance counts, so that no sample counts twice. */
static bool cut_at_focus(struct profile_stack *stack, const struct profile *profile,
                         const struct tree_options *options)
{
    while (options->focus &&
           !options->focus[frame_at(profile, *stack, options->inverted, 0)->function]) {
        if (--stack->depth == 0 || options->focus_is_first)
            return false;
        stack->frames += options->inverted;
    }
    return true;
}

struct tree_order {
    struct tree *tree;
    const struct profile *profile;
};

static int compare_nodes(const void *a, const void *b, void *context)
{
    const struct tree_order *order = context;
    const struct tree_node *nodes = order->tree->nodes.at;
    const struct tree_node *x = &nodes[*(const uint32_t *)a], *y = &nodes[*(const uint32_t *)b];
    const struct profile_function *functions = order->profile->functions.at;
    return weight_compare(x->total, y->total)
               ?: strcmp(functions[x->function].name, functions[y->function].name)
               ?: COMPARE(x, y);
}

static void sort_children(struct tree_order *order)
{
    struct tree_node *nodes = order->tree->nodes.at;
    VEC(uint32_t) siblings = {0};
    VEC_EACH(parent, &order->tree->nodes) {
        siblings.len = 0;
        for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling)
            VEC_PUSH(&siblings, child);
        if (siblings.len < 2)
            continue;
        qsort_r(siblings.at, siblings.len, sizeof *siblings.at, compare_nodes, order);
        parent->first_child = siblings.at[0];
        for (size_t i = 0; i < siblings.len; i++)
            nodes[siblings.at[i]].next_sibling = i + 1 < siblings.len ? siblings.at[i + 1] : 0;
    }
    VEC_FREE(&siblings);
}

void tree_finish(struct tree *tree, const struct profile *profile)
{
    map_free(&tree->children);
    for (size_t i = tree->nodes.len - 1; i > 0; i--) {
        struct tree_node *node = &tree->nodes.at[i], *parent = &tree->nodes.at[node->parent];
        weight_add(&node->total, node->self);
        weight_add(&parent->total, node->total);
        node->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)i;
    }
    sort_children(&(struct tree_order){tree, profile});
}

void tree_build(struct tree *tree, const struct profile *profile,
                const struct tree_options *options)
{
    tree_start(tree);
    uint32_t *first_alike = tree_first_alike(profile);
    VEC_EACH(tally, &profile->tallies) {
        struct profile_stack stack = profile->stacks.at[tally->stack];
        if (tally->event == options->event && cut_at_focus(&stack, profile, options))
            tree_add(tree, profile, first_alike, stack, options->inverted, tally->weight);
    }
    free(first_alike);
    tree_finish(tree, profile);
}

void tree_free(struct tree *tree)
{
    VEC_FREE(&tree->nodes);
}
