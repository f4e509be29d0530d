/* The tree of profile/tree.h, grown only where somebody looks. Each node holds the stacks that pass
 * through it, and deals them out to its children when those are first asked for. */
#pragma once

#include "profile/zoom.h"

struct lazy_node {
    uint32_t function;                 /* PROFILE_NONE at the root */
    uint32_t first_child, child_count; /* once it has grown; the heaviest first */
    uint32_t first_stack, stack_count; /* of those that go on beyond it */
    bool inlined, inferred;            /* in all its samples */
    struct weight total;
    uint64_t id; /* of the names on its path, and so the same in any profile */
};

struct stack_rest {
    const uint32_t *frames; /* its last one; or if the tree is inverted, just past that */
    uint32_t count, tally;
};

/* Starts as zeros, but for the first three members. */
struct lazy_tree {
    const struct zoom *zoom;
    bool inverted;
    uint64_t root_id;

    VEC(struct lazy_node) nodes; /* the root is first, once there is a tally */
    VEC(struct stack_rest) stacks;
};

/* Gives the root a tally, less the first `skipped` of its frames. Not after the root has grown. */
void lazy_tree_add(struct lazy_tree *tree, uint32_t tally, uint32_t skipped);

static inline bool lazy_node_can_grow(const struct lazy_node *node)
{
    return node->stack_count && !node->child_count;
}

/* Makes a node's children. That moves the nodes. */
void lazy_tree_grow(struct lazy_tree *tree, uint32_t node);

/* It may then be filled again. */
void lazy_tree_free(struct lazy_tree *tree);
