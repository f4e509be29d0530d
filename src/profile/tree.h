/* Stacks merged by function into a tree: a call tree, or a flame graph. */
#pragma once

#include "profile/profile.h"

struct tree_options {
    uint32_t event;
    bool inverted; /* from the sampled functions out to their callers */
    /* Unless NULL, says by function which are the root's children, with what they call below
     * them, or if inverted, what calls them. */
    const bool *focus;
    bool focus_is_first; /* other stacks that hold it are left out */
};

struct tree_node {
    uint32_t function; /* PROFILE_NONE at the root */
    /* 0 for none. Siblings go from the heaviest to the lightest. */
    uint32_t parent, first_child, next_sibling;
    bool inlined, inferred; /* in all its samples */
    struct weight total;
    struct weight self; /* of the stacks that end here */
};

struct tree {
    VEC(struct tree_node) nodes; /* the root is first, and a parent comes before its children */
    struct map children;         /* by parent and function, until it is finished */
};

void tree_build(struct tree *tree, const struct profile *profile,
                const struct tree_options *options);
void tree_free(struct tree *tree);

/* The steps of tree_build(), for a tree of other stacks. */
void tree_start(struct tree *tree);
void tree_add(struct tree *tree, const struct profile *profile, const uint32_t *first_alike,
              struct profile_stack stack, bool inverted, struct weight weight);
void tree_finish(struct tree *tree, const struct profile *profile);

/* For each function, the first that a tree takes it for: as in a ranking, binaries of one name are
 * one, though their folders or builds differ. The caller frees them. */
uint32_t *tree_first_alike(const struct profile *profile);
