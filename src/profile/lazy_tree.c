#include "profile/lazy_tree.h"

#include "support/memory.h"

enum { PREFETCH_DISTANCE = 16 };

void lazy_tree_add(struct lazy_tree *tree, uint32_t tally, uint32_t skipped)
{
    const struct profile *profile = tree->zoom->profile;
    struct profile_stack stack = profile->stacks.at[profile->tallies.at[tally].stack];
    if (!tree->nodes.len)
        VEC_PUSH(&tree->nodes, {.function = PROFILE_NONE, .id = tree->root_id});
    weight_add(&tree->nodes.at[0].total, profile->tallies.at[tally].weight);
    if (skipped == stack.depth)
        return;
    VEC_PUSH(&tree->stacks,
             {stack.frames + (tree->inverted ? stack.depth : 0), stack.depth - skipped, tally});
    tree->nodes.at[0].stack_count++;
}

static const uint32_t *next_frame(const struct lazy_tree *tree, const struct stack_rest *rest)
{
    return tree->inverted ? rest->frames - rest->count : rest->frames + rest->count - 1;
}

static void add_child(struct lazy_tree *tree, uint32_t parent, uint32_t number)
{
    const struct profile *profile = tree->zoom->profile;
    const struct profile_function *function = &profile->functions.at[number];
    const char *dso = profile->dsos.at[function->dso].name;
    uint64_t path[] = {tree->nodes.at[parent].id,
                       hash_bytes(function->name, strlen(function->name)),
                       hash_bytes(dso, strlen(dso))};
    VEC_PUSH(&tree->nodes,
             {number, .inlined = true, .inferred = true, .id = hash_bytes(path, sizeof path)});
}

/* Sets `owners` to the child that each stack goes to. */
static void find_children(struct lazy_tree *tree, uint32_t parent, struct stack_rest *stacks,
                          uint32_t count, uint32_t *owners)
{
    const struct profile *profile = tree->zoom->profile;
    struct map children = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            __builtin_prefetch(next_frame(tree, &stacks[i + PREFETCH_DISTANCE]));
            __builtin_prefetch(&profile->tallies.at[stacks[i + PREFETCH_DISTANCE].tally].weight);
        }
        uint32_t frame = *next_frame(tree, &stacks[i]);
        uint32_t function = tree->zoom->function_of_frame[frame];
        uint64_t *known = map_find(&children, function) ?: map_at(&children, function);
        if (!*known) {
            *known = tree->nodes.len;
            add_child(tree, parent, function);
        }
        struct lazy_node *child = &tree->nodes.at[owners[i] = (uint32_t)*known];
        child->inlined &= profile->frames.at[frame].inlined;
        child->inferred &= profile->frames.at[frame].inferred;
        child->stack_count += --stacks[i].count > 0;
        weight_add(&child->total, profile->tallies.at[stacks[i].tally].weight);
    }
    map_free(&children);
}

/* In their order, which is that of their frames in memory. */
static void deal_out(struct lazy_tree *tree, const struct lazy_node *parent, const uint32_t *owners)
{
    struct lazy_node *nodes = tree->nodes.at;
    struct stack_rest *stacks = tree->stacks.at + parent->first_stack;
    uint32_t end = parent->first_stack;
    for (size_t child = parent->first_child; child < tree->nodes.len; child++) {
        nodes[child].first_stack = end;
        end += nodes[child].stack_count;
        nodes[child].stack_count = 0;
    }
    struct stack_rest *copy =
        parent->child_count > 1 ? bytes_copy(stacks, parent->stack_count * sizeof *stacks) : NULL;
    const struct stack_rest *from = copy ?: stacks;
    for (uint32_t i = 0; i < parent->stack_count; i++) {
        struct lazy_node *owner = &nodes[owners[i]];
        if (from[i].count)
            tree->stacks.at[owner->first_stack + owner->stack_count++] = from[i];
    }
    free(copy);
}

static int heaviest_first(const void *a, const void *b, void *functions)
{
    const struct lazy_node *x = a, *y = b;
    const struct profile_function *all = functions;
    return weight_compare(x->total, y->total)
               ?: strcmp(all[x->function].name, all[y->function].name)
               ?: COMPARE(x->id, y->id);
}

void lazy_tree_grow(struct lazy_tree *tree, uint32_t node)
{
    struct lazy_node grown = tree->nodes.at[node];
    uint32_t *owners = reallocate(NULL, grown.stack_count, sizeof *owners);
    grown.first_child = (uint32_t)tree->nodes.len;
    find_children(tree, node, tree->stacks.at + grown.first_stack, grown.stack_count, owners);
    grown.child_count = (uint32_t)tree->nodes.len - grown.first_child;
    deal_out(tree, &grown, owners);
    qsort_r(tree->nodes.at + grown.first_child, grown.child_count, sizeof grown, heaviest_first,
            tree->zoom->profile->functions.at);
    tree->nodes.at[node] = grown;
    free(owners);
}

void lazy_tree_free(struct lazy_tree *tree)
{
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->stacks);
}
