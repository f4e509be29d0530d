#include "profile/tree.h"

#include "support/memory.h"

struct tree_builder {
    struct tree *tree;
    const struct profile *profile;
    const struct tree_options *options;
    struct map children;   /* by parent and function */
    uint32_t *first_alike; /* by function */
};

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

static uint32_t child_of(struct tree_builder *builder, uint32_t parent,
                         const struct profile_frame *frame)
{
    struct tree *tree = builder->tree;
    uint32_t function = builder->first_alike[frame->function];
    uint64_t *child = map_at(&builder->children, (uint64_t)parent << 32 | function);
    if (!*child) {
        *child = tree->nodes.len;
        VEC_PUSH(&tree->nodes, {function, parent, .inlined = true, .inferred = true});
    }
    tree->nodes.at[*child].inlined &= frame->inlined;
    tree->nodes.at[*child].inferred &= frame->inferred;
    return (uint32_t)*child;
}

static const struct profile_frame *frame_at(const struct tree_builder *builder,
                                            const struct profile_stack *stack, uint32_t step)
{
    uint32_t index = builder->options->inverted ? step : stack->depth - 1 - step;
    return &builder->profile->frames.at[stack->frames[index]];
}

/* Of a focus that recurs, the first appearance counts, so that no sample counts twice. */
static void add_tally(struct tree_builder *builder, const struct profile_tally *tally)
{
    const struct profile_stack *stack = &builder->profile->stacks.at[tally->stack];
    uint32_t step = 0, node = 0;
    const bool *focus = builder->options->focus;
    while (focus && !focus[frame_at(builder, stack, step)->function])
        if (++step == stack->depth || builder->options->focus_is_first)
            return;
    for (; step < stack->depth; step++)
        node = child_of(builder, node, frame_at(builder, stack, step));
    weight_add(&builder->tree->nodes.at[node].self, tally->weight);
}

static int compare_nodes(const void *a, const void *b, void *context)
{
    const struct tree_builder *builder = context;
    const struct tree_node *nodes = builder->tree->nodes.at;
    const struct tree_node *x = &nodes[*(const uint32_t *)a], *y = &nodes[*(const uint32_t *)b];
    const struct profile_function *functions = builder->profile->functions.at;
    return weight_compare(x->total, y->total)
               ?: strcmp(functions[x->function].name, functions[y->function].name)
               ?: COMPARE(x, y);
}

static void sort_children(struct tree_builder *builder)
{
    struct tree_node *nodes = builder->tree->nodes.at;
    VEC(uint32_t) siblings = {0};
    VEC_EACH(parent, &builder->tree->nodes) {
        siblings.len = 0;
        for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling)
            VEC_PUSH(&siblings, child);
        if (siblings.len < 2)
            continue;
        qsort_r(siblings.at, siblings.len, sizeof *siblings.at, compare_nodes, builder);
        parent->first_child = siblings.at[0];
        for (size_t i = 0; i < siblings.len; i++)
            nodes[siblings.at[i]].next_sibling = i + 1 < siblings.len ? siblings.at[i + 1] : 0;
    }
    VEC_FREE(&siblings);
}

void tree_build(struct tree *tree, const struct profile *profile,
                const struct tree_options *options)
{
    *tree = (struct tree){0};
    VEC_PUSH(&tree->nodes, {.function = PROFILE_NONE});
    struct tree_builder builder = {.tree = tree, .profile = profile, .options = options};
    builder.first_alike = tree_first_alike(profile);
    VEC_EACH(tally, &profile->tallies)
        if (tally->event == options->event)
            add_tally(&builder, tally);
    map_free(&builder.children);
    free(builder.first_alike);

    for (size_t i = tree->nodes.len - 1; i > 0; i--) {
        struct tree_node *node = &tree->nodes.at[i], *parent = &tree->nodes.at[node->parent];
        weight_add(&node->total, node->self);
        weight_add(&parent->total, node->total);
        node->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)i;
    }
    sort_children(&builder);
}

void tree_free(struct tree *tree)
{
    VEC_FREE(&tree->nodes);
}
