/* A ranking whose rows unfold into their callers and callees, as a list of lines. */
#pragma once

#include "output/browser/pace.h"
#include "output/browser/scroll.h"
#include "output/profile/report_text.h"
#include "profile/lazy_tree.h"

struct outline_line {
    uint64_t id; /* the same in any profile */
    const struct ranking_row *row;
    struct lazy_tree *tree; /* NULL on the row's own line */
    uint32_t node, depth;
    bool can_unfold, is_unfolded;
};

/* Starts as zeros, but for the first group of members. It may not move. */
struct outline {
    const struct zoom *zoom;
    const struct view_options *options;
    const char *search; /* rows must have it in one of their texts */
    struct sort_keys keys;
    bool by_total;
    bool is_flat; /* nothing unfolds */

    VEC(struct outline_line) lines;
    struct scroll scroll;

    struct ranking ranking;
    size_t ranked; /* of the zoom's tallies */
    bool has_rows, has_lines;
    struct map trees;   /* by row */
    struct map folds;   /* by the id of a line that is unfolded */
    uint64_t chosen_id; /* 0 stays with the first line, whatever that is */
};

/* After a change to the zoom, the keys or the order. What is unfolded and chosen stays so. */
void outline_outdate(struct outline *outline);

/* After a change to the search. */
void outline_search_again(struct outline *outline);

/* Makes the lines, as far as there is time. */
void outline_work(struct outline *outline, struct pace *pace);

/* NULL if there is none. */
const struct outline_line *outline_chosen(const struct outline *outline);

/* A line's function or binary; NULL if it has none. */
const char *outline_text(const struct outline *outline, const struct outline_line *line,
                         enum sort_key key);

/* False if it has no use for the key. */
bool outline_press(struct outline *outline, int key);

void outline_free(struct outline *outline);
