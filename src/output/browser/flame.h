/* A flame graph in text, with its root at the top. */
#pragma once

#include "output/browser/pace.h"
#include "output/browser/screen.h"
#include "profile/lazy_tree.h"

struct flame_box {
    uint32_t node, parent, depth; /* `parent` is a box */
    double start, width;          /* in columns */
};

/* Starts as zeros, but for the tree's zoom and the search. */
struct text_flame {
    struct lazy_tree tree;
    const char *search; /* names that have it stand out */

    size_t added;                /* of the zoom's tallies */
    VEC(struct flame_box) boxes; /* row by row */
    VEC(uint64_t) widened;       /* the ids of the path that fills the width, below the root */
    uint64_t chosen_id;
    size_t chosen, first_depth;
};

/* After a change to the zoom. What is widened and chosen stays so. */
void flame_outdate(struct text_flame *flame);

/* Draws as much as there is time to work out. */
void flame_draw(struct text_flame *flame, const struct area *area, struct pace *pace);

/* NULL at the root. */
const struct profile_function *flame_chosen(const struct text_flame *flame);

/* False if it has no use for the key. */
bool flame_press(struct text_flame *flame, int key);

void flame_free(struct text_flame *flame);
