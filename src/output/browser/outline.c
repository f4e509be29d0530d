#include "output/browser/outline.h"

#include "support/memory.h"

enum fold { FOLDED, UNFOLDED, UNFOLDED_TO_THE_END /* along the heaviest branches */ };

struct row_trees {
    struct lazy_tree callers, callees;
    struct row_pattern pattern;
    bool *frames; /* those of the row, or NULL */
    size_t added; /* of the zoom's tallies */
};

void outline_search_again(struct outline *outline)
{
    outline->has_lines = false;
    outline->scroll.chosen = outline->chosen_id = 0;
}

void outline_outdate(struct outline *outline)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(&outline->trees, &at, &entry);) {
        struct row_trees *trees = (struct row_trees *)entry.value;
        lazy_tree_free(&trees->callers);
        lazy_tree_free(&trees->callees);
        row_pattern_free(&trees->pattern);
        free(trees->frames);
        free(trees);
    }
    map_clear(&outline->trees);
    ranking_free(&outline->ranking);
    outline->ranking = (struct ranking){0};
    outline->ranked = outline->lines.len = 0;
    outline->has_rows = outline->has_lines = false;
}

void outline_free(struct outline *outline)
{
    outline_outdate(outline);
    map_free(&outline->trees);
    map_free(&outline->folds);
    VEC_FREE(&outline->lines);
}

/* Making lines. */

static void rank(struct outline *outline, struct pace *pace)
{
    const struct zoom *zoom = outline->zoom;
    if (!outline->ranking.ranker)
        ranking_start(&outline->ranking, zoom->profile, &outline->keys);
    for (; outline->ranked < zoom->tallies.len; outline->ranked++) {
        if (!pace_allows(pace, 1))
            return;
        const struct profile_tally *tally =
            &zoom->profile->tallies.at[zoom->tallies.at[outline->ranked]];
        ranking_add(&outline->ranking, tally, zoom->profile->stacks.at[tally->stack]);
    }
    outline->ranking.by_self_alone = outline->options->hide_total;
    ranking_finish(&outline->ranking, outline->by_total);
    outline->has_rows = true;
}

/* As in --callers and --callees, the first appearance from either end counts. A row that is no
 * function, such as a thread or a binary, has its outermost functions below it. */
static void add_to_trees(struct row_trees *trees, const struct profile *profile, uint32_t tally)
{
    struct profile_stack stack = profile->stacks.at[profile->tallies.at[tally].stack];
    uint32_t inner = 0, outer = 0;
    while (trees->frames && !trees->frames[stack.frames[inner]])
        if (++inner == stack.depth)
            return;
    while (trees->frames && !trees->frames[stack.frames[stack.depth - 1 - outer]])
        outer++;
    bool is_function = sort_keys_have(&trees->pattern.keys, SORT_SYMBOL);
    if (is_function)
        lazy_tree_add(&trees->callers, tally, inner + 1);
    lazy_tree_add(&trees->callees, tally, outer + is_function);
}

/* NULL until they are ready. */
static struct row_trees *trees_of(struct outline *outline, const struct outline_line *line,
                                  struct pace *pace)
{
    const struct zoom *zoom = outline->zoom;
    uint64_t *known = map_at(&outline->trees, (uintptr_t)line->row);
    struct row_trees *trees = (struct row_trees *)*known;
    if (!trees) {
        *known = (uintptr_t)(trees = NEW(struct row_trees));
        trees->callers = (struct lazy_tree){zoom, true, .root_id = ~line->id};
        trees->callees = (struct lazy_tree){zoom, false, .root_id = line->id};
        trees->pattern = row_pattern_of(&outline->keys, line->row->values);
        trees->frames = row_pattern_frames(&trees->pattern, zoom->profile);
    }
    for (; trees->added < zoom->tallies.len; trees->added++) {
        uint32_t tally = zoom->tallies.at[trees->added];
        if (!pace_allows(pace, 1))
            return NULL;
        if (row_pattern_has_tally(&trees->pattern, zoom->profile,
                                  &zoom->profile->tallies.at[tally]))
            add_to_trees(trees, zoom->profile, tally);
    }
    return trees;
}

static enum fold fold_of(const struct outline *outline, uint64_t id)
{
    const uint64_t *fold = map_find(&outline->folds, id);
    return fold ? (enum fold)(*fold) : FOLDED;
}

static bool is_large_enough(const struct outline *outline, struct weight weight)
{
    return weight.samples &&
           100 * weight_share(weight, outline->zoom->whole) >= outline->options->percent_limit;
}

/* The lines that are still to be added, the next one last. */
struct pending_lines {
    VEC(struct outline_line) list;
};

static void push_children(struct outline *outline, const struct outline_line *parent,
                          struct lazy_tree *tree, struct pending_lines *pending, struct pace *pace)
{
    if (!tree->nodes.len)
        return;
    if (lazy_node_can_grow(&tree->nodes.at[parent->node]) &&
        pace_allows(pace, tree->nodes.at[parent->node].stack_count))
        lazy_tree_grow(tree, parent->node);
    const struct lazy_node *node = &tree->nodes.at[parent->node];
    for (uint32_t i = node->first_child + node->child_count; i-- > node->first_child;)
        if (is_large_enough(outline, tree->nodes.at[i].total))
            VEC_PUSH(&pending->list, {tree->nodes.at[i].id, parent->row, tree, i, parent->depth + 1,
                                      .can_unfold = tree->nodes.at[i].stack_count});
    if (node->child_count && fold_of(outline, parent->id) == UNFOLDED_TO_THE_END)
        *map_at(&outline->folds, tree->nodes.at[node->first_child].id) = UNFOLDED_TO_THE_END;
}

static void add_line(struct outline *outline, struct outline_line line,
                     struct pending_lines *pending, struct pace *pace)
{
    line.is_unfolded = line.can_unfold && fold_of(outline, line.id) != FOLDED;
    if (line.id == outline->chosen_id)
        outline->scroll.chosen = outline->lines.len;
    VEC_PUSH(&outline->lines, line);
    if (!line.is_unfolded)
        return;
    struct row_trees *trees = line.tree ? NULL : trees_of(outline, &line, pace);
    if (line.tree)
        push_children(outline, &line, line.tree, pending, pace);
    if (trees) {
        push_children(outline, &line, &trees->callees, pending, pace);
        push_children(outline, &line, &trees->callers, pending, pace);
    }
    if (!pace->is_over)
        *map_at(&outline->folds, line.id) = UNFOLDED;
}

static uint64_t id_of(const struct outline *outline, const struct ranking_row *row)
{
    uint64_t id = 0;
    for (size_t i = 0; i < outline->keys.len; i++) {
        const char *text = row->values[i].text ?: "";
        id = hash_u64(id + row->values[i].number) ^ hash_bytes(text, strlen(text));
    }
    return id;
}

static bool is_listed(const struct outline *outline, const struct ranking_row *row)
{
    bool is_found = !*outline->search;
    for (size_t i = 0; !is_found && i < outline->keys.len; i++)
        is_found = row->values[i].text && strcasestr(row->values[i].text, outline->search);
    return is_found && is_large_enough(outline, outline->options->hide_total ? row->shares.self
                                                                             : row->shares.total);
}

void outline_work(struct outline *outline, struct pace *pace)
{
    if (!outline->has_rows)
        rank(outline, pace);
    if (!outline->has_rows || outline->has_lines)
        return;
    struct pending_lines pending = {0};
    outline->lines.len = 0;
    VEC_EACH(row, &outline->ranking.rows) {
        if (is_listed(outline, row))
            VEC_PUSH(&pending.list, {id_of(outline, row), row, .can_unfold = !outline->is_flat});
        while (pending.list.len)
            add_line(outline, pending.list.at[--pending.list.len], &pending, pace);
    }
    VEC_FREE(&pending.list);
    outline->has_lines = !pace->is_over;
}

/* Using them. */

const struct outline_line *outline_chosen(const struct outline *outline)
{
    size_t count = outline->lines.len;
    return count ? &outline->lines.at[MIN(outline->scroll.chosen, count - 1)] : NULL;
}

const char *outline_text(const struct outline *outline, const struct outline_line *line,
                         enum sort_key key)
{
    const struct profile *profile = outline->zoom->profile;
    if (line->tree) {
        const struct profile_function *function =
            &profile->functions.at[line->tree->nodes.at[line->node].function];
        return key == SORT_SYMBOL ? function->name
               : key == SORT_DSO  ? profile->dsos.at[function->dso].name
                                  : NULL;
    }
    for (size_t i = 0; i < outline->keys.len; i++)
        if (outline->keys.at[i] == key)
            return line->row->values[i].text;
    return NULL;
}

static void choose(struct outline *outline, const struct outline_line *line)
{
    outline->scroll.chosen = (size_t)(line - outline->lines.at);
    outline->chosen_id = line->id;
}

/* With all that is unfolded below it. */
static void fold_up(struct outline *outline, const struct outline_line *line)
{
    const struct outline_line *end = outline->lines.at + outline->lines.len, *below = line;
    do
        map_remove(&outline->folds, below->id);
    while (++below < end && below->depth > line->depth);
}

static const struct outline_line *line_above(const struct outline_line *line, uint32_t depth)
{
    while (line->depth > depth)
        line--;
    return line;
}

bool outline_press(struct outline *outline, int key)
{
    const struct outline_line *line = outline_chosen(outline);
    if (!line)
        return false;
    if (scroll_press(&outline->scroll, key, outline->lines.len)) {
        outline->chosen_id = outline->scroll.chosen ? outline_chosen(outline)->id : 0;
        return true;
    }
    bool toggles = key == PRESS_ENTER || key == '+';
    if (key == 'C') {
        map_clear(&outline->folds);
        line = line_above(line, 0);
    } else if (line->is_unfolded && (toggles || key == PRESS_LEFT || key == 'c' || key == '-')) {
        fold_up(outline, line);
    } else if (line->depth && (key == PRESS_LEFT || key == 'c' || key == '-')) {
        line = line_above(line, line->depth - 1);
    } else if (line->can_unfold && (toggles || key == PRESS_RIGHT)) {
        *map_at(&outline->folds, line->id) = UNFOLDED;
    } else if (line->can_unfold && (key == 'e' || key == 'E')) {
        *map_at(&outline->folds, line->id) = UNFOLDED_TO_THE_END;
    } else {
        return false;
    }
    choose(outline, line);
    outline->has_lines = false;
    return true;
}
