#include "output/browser/flame.h"

#include <math.h>

#include "support/memory.h"
#include "symbol/demangle.h"

void flame_outdate(struct text_flame *flame)
{
    lazy_tree_free(&flame->tree);
    flame->added = flame->boxes.len = 0;
}

void flame_free(struct text_flame *flame)
{
    flame_outdate(flame);
    VEC_FREE(&flame->boxes);
    VEC_FREE(&flame->widened);
}

static const struct lazy_node *node_of(const struct text_flame *flame, const struct flame_box *box)
{
    return &flame->tree.nodes.at[box->node];
}

static const struct profile_function *function_of(const struct text_flame *flame,
                                                  const struct flame_box *box)
{
    return box->depth ? &flame->tree.zoom->profile->functions.at[node_of(flame, box)->function]
                      : NULL;
}

const struct profile_function *flame_chosen(const struct text_flame *flame)
{
    return flame->boxes.len ? function_of(flame, &flame->boxes.at[flame->chosen]) : NULL;
}

/* Laying out. */

static bool add_widened_child(struct text_flame *flame, uint32_t parent)
{
    struct flame_box box = flame->boxes.at[parent];
    const struct lazy_node *node = node_of(flame, &box);
    for (uint32_t i = node->first_child; i < node->first_child + node->child_count; i++) {
        if (flame->tree.nodes.at[i].id == flame->widened.at[box.depth]) {
            VEC_PUSH(&flame->boxes, {i, parent, box.depth + 1, box.start, box.width});
            return true;
        }
    }
    flame->widened.len = box.depth; /* its samples have gone */
    return false;
}

static void add_children(struct text_flame *flame, uint32_t parent, struct pace *pace)
{
    struct flame_box box = flame->boxes.at[parent];
    if (lazy_node_can_grow(node_of(flame, &box))) {
        if (!pace_allows(pace, node_of(flame, &box)->stack_count))
            return;
        lazy_tree_grow(&flame->tree, box.node);
    }
    if (box.depth < flame->widened.len && add_widened_child(flame, parent))
        return;
    const struct lazy_node *node = node_of(flame, &box);
    for (uint32_t i = node->first_child; i < node->first_child + node->child_count; i++) {
        double width = box.width * weight_share(flame->tree.nodes.at[i].total, node->total);
        if (width < 1)
            break;
        VEC_PUSH(&flame->boxes, {i, parent, box.depth + 1, box.start, width});
        box.start += width;
    }
}

static void lay_out(struct text_flame *flame, size_t rows, size_t columns, struct pace *pace)
{
    const struct zoom *zoom = flame->tree.zoom;
    for (; flame->added < zoom->tallies.len; flame->added++) {
        if (!pace_allows(pace, 1))
            return;
        lazy_tree_add(&flame->tree, zoom->tallies.at[flame->added], 0);
    }
    flame->boxes.len = flame->chosen = 0;
    if (flame->tree.nodes.len)
        VEC_PUSH(&flame->boxes, {.width = (double)columns});
    for (uint32_t i = 0; i < flame->boxes.len; i++) {
        if (node_of(flame, &flame->boxes.at[i])->id == flame->chosen_id)
            flame->chosen = i;
        if (flame->boxes.at[i].depth <= flame->first_depth + rows)
            add_children(flame, i, pace);
    }
}

/* Drawing. */

static unsigned look_of(const struct text_flame *flame, size_t index)
{
    const struct profile_function *function = function_of(flame, &flame->boxes.at[index]);
    if (index == flame->chosen || !function)
        return index == flame->chosen ? LOOK_MARKED : STYLE_BOLD;
    if (*flame->search && strcasestr(function->name, flame->search))
        return LOOK_FOUND;
    unsigned shade = (unsigned)hash_bytes(function->name, strlen(function->name));
    return flame->tree.zoom->profile->dsos.at[function->dso].is_kernel
               ? LOOK_COOL + shade % COOL_FILLS
               : LOOK_WARM + shade % WARM_FILLS;
}

/* Without colour, brackets show where a box ends. */
static void draw_box(const struct text_flame *flame, const struct area *area, size_t index)
{
    const struct flame_box *box = &flame->boxes.at[index];
    const struct profile_function *function = function_of(flame, box);
    size_t row = box->depth - flame->first_depth, column = (size_t)lround(box->start);
    size_t width = MAX((size_t)lround(box->start + box->width) - column, 1);
    bool brackets = !screen_has_colour(area->screen) && width > 1;
    size_t inside = width - 1 - brackets;
    unsigned look = look_of(flame, index);
    char *name = name_shorten(function ? function->name : "all", (unsigned)inside);
    area_put(area, row, column, 1, look, brackets ? "[" : "▏");
    area_put(area, row, column + 1, inside, look, name);
    area_put(area, row, column + 1 + inside, brackets, look, "]");
    free(name);
}

static void describe_chosen(const struct text_flame *flame, const struct area *area)
{
    const struct zoom *zoom = flame->tree.zoom;
    const struct profile_function *function = flame_chosen(flame);
    const struct lazy_node *node = node_of(flame, &flame->boxes.at[flame->chosen]);
    double percent = 100 * weight_share(node->total, zoom->whole);
    char *text = function ? text_format("%.2f%%  %s%s  in %s", percent, function->name,
                                        node->inferred  ? " (inferred)"
                                        : node->inlined ? " (inlined)"
                                                        : "",
                                        zoom->profile->dsos.at[function->dso].name)
                          : text_format("%.2f%%  all, from the %s functions", percent,
                                        flame->tree.inverted ? "sampled" : "outermost");
    area_put(area, area->rows - 1, 0, area->columns, STYLE_PLAIN, text);
    free(text);
}

void flame_draw(struct text_flame *flame, const struct area *area, struct pace *pace)
{
    if (area->rows < 2)
        return;
    size_t rows = area->rows - 1;
    lay_out(flame, rows, area->columns, pace);
    if (!flame->boxes.len)
        return;
    size_t depth = flame->boxes.at[flame->chosen].depth;
    if (!pace->is_over)
        flame->first_depth = MIN(MAX(flame->first_depth + rows, depth + 1) - rows, depth);
    for (size_t i = 0; i < flame->boxes.len; i++)
        if (flame->boxes.at[i].depth - flame->first_depth < rows)
            draw_box(flame, area, i);
    describe_chosen(flame, area);
}

/* Keys. */

static void widen(struct text_flame *flame, const struct flame_box *box)
{
    VEC_RESERVE(&flame->widened, box->depth);
    flame->widened.len = box->depth;
    for (; box->depth; box = &flame->boxes.at[box->parent])
        flame->widened.at[box->depth - 1] = node_of(flame, box)->id;
}

/* The box that a key moves to, or NULL. */
static const struct flame_box *neighbour(const struct text_flame *flame, int key)
{
    const struct flame_box *first = flame->boxes.at, *end = first + flame->boxes.len;
    const struct flame_box *box = first + flame->chosen;
    if (key == PRESS_UP || key == PRESS_HOME)
        return key == PRESS_UP ? first + box->parent : first;
    if (key == PRESS_LEFT && box > first && box[-1].depth == box->depth)
        return box - 1;
    if (key == PRESS_RIGHT && box + 1 < end && box[1].depth == box->depth)
        return box + 1;
    for (const struct flame_box *child = box + 1; key == PRESS_DOWN && child < end; child++)
        if (child->parent == flame->chosen)
            return child;
    return key >= PRESS_UP && key <= PRESS_RIGHT ? box : NULL;
}

bool flame_press(struct text_flame *flame, int key)
{
    if (key == 'I') {
        flame_outdate(flame);
        flame->tree.inverted = !flame->tree.inverted;
        flame->widened.len = flame->chosen_id = 0;
        return true;
    }
    if (key == PRESS_ESCAPE && flame->widened.len) {
        flame->widened.len = 0;
        return true;
    }
    if (!flame->boxes.len)
        return false;
    if (key == PRESS_ENTER) {
        widen(flame, &flame->boxes.at[flame->chosen]);
        return true;
    }
    const struct flame_box *box = neighbour(flame, key);
    if (box)
        flame->chosen_id = node_of(flame, box)->id;
    return box;
}
