#include "output/browser/outline_table.h"

#include "output/profile/ranking_table.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "symbol/demangle.h"

enum {
    MARK_WIDTH = 1,
    SHARE_WIDTH = 8,
    SAMPLES_WIDTH = 11,
    PERIOD_WIDTH = 18,
    TIME_WIDTH = 10,
    GAP = 2,
    INDENT = 2,
    WIDEST_KEY = 24,
    WIDEST_FUNCTION = 100,
    ROWS_MEASURED = 200,
};

struct outline_layout {
    const struct outline *outline;
    const struct area *area;
    size_t starts[SORT_KEY_COUNT], widths[SORT_KEY_COUNT];
    size_t tree_start, tree_width;
    bool shows_times;
    uint32_t hidden_depth; /* so that the chosen line is never indented out of sight */
};

char *key_cell_text(enum sort_key key, struct key_value value)
{
    return key_value_text(key, value, false) ?: text_copy(UNKNOWN_NAME);
}

static size_t natural_width(const struct outline *outline, size_t column)
{
    enum sort_key key = outline->keys.at[column];
    size_t width = strlen(sort_key_title(&outline->keys, key));
    for (size_t i = 0; i < MIN(outline->ranking.rows.len, ROWS_MEASURED); i++) {
        char *text = key_cell_text(key, outline->ranking.rows.at[i].values[column]);
        width = MAX(width, text_columns(text));
        free(text);
    }
    return width;
}

/* The functions, or else the last column, get the room that the others leave. */
static struct outline_layout lay_out(const struct outline *outline, const struct area *area)
{
    const struct view_options *options = outline->options;
    struct outline_layout layout = {.outline = outline, .area = area};
    size_t start = MARK_WIDTH + 2 * SHARE_WIDTH + (options->show_samples ? SAMPLES_WIDTH : 0) +
                   (options->show_period ? PERIOD_WIDTH : 0) + GAP;
    layout.shows_times =
        shows_state_times(outline->zoom->profile, outline->zoom->event, &outline->keys);
    start += layout.shows_times ? (THREAD_STATES - THREAD_ON_CPU) * TIME_WIDTH : 0;
    size_t room = area->columns - MIN(area->columns, start), count = outline->keys.len, wide = 0;
    while (wide + 1 < count && outline->keys.at[wide] != SORT_SYMBOL)
        wide++;
    size_t left = room;
    for (size_t i = 0; i < count; i++) {
        if (i == wide)
            continue;
        size_t natural = natural_width(outline, i);
        layout.widths[i] = MIN(natural, MIN(WIDEST_KEY, room / (count + 1)));
        left -= MIN(left, layout.widths[i] + GAP);
    }
    layout.widths[wide] = options->whole_names ? left : MIN(left, WIDEST_FUNCTION);
    for (size_t i = 0; i < count; start += layout.widths[i++] + GAP)
        layout.starts[i] = start;

    bool by_function = outline->keys.at[wide] == SORT_SYMBOL;
    layout.tree_start = layout.starts[by_function ? wide : 0];
    layout.tree_width = by_function ? layout.widths[wide] : room;
    const struct outline_line *chosen = outline_chosen(outline);
    uint32_t deepest = (uint32_t)(layout.tree_width / 2 / INDENT);
    layout.hidden_depth = chosen && chosen->depth > deepest ? chosen->depth - deepest : 0;
    return layout;
}

static void put_to_the_right(const struct outline_layout *layout, size_t row, size_t *column,
                             size_t width, unsigned look, const char *text)
{
    size_t length = MIN(strlen(text), width);
    area_put(layout->area, row, *column + width - length, length, look, text);
    *column += width;
}

static void put_titles(const struct outline_layout *layout)
{
    const struct outline *outline = layout->outline;
    size_t column = MARK_WIDTH;
    put_to_the_right(layout, 0, &column, SHARE_WIDTH, outline->by_total ? STYLE_DIM : STYLE_BOLD,
                     "Self");
    put_to_the_right(layout, 0, &column, SHARE_WIDTH, outline->by_total ? STYLE_BOLD : STYLE_DIM,
                     outline->options->hide_total ? "" : "Total");
    if (outline->options->show_samples)
        put_to_the_right(layout, 0, &column, SAMPLES_WIDTH, STYLE_DIM, "Samples");
    if (outline->options->show_period)
        put_to_the_right(layout, 0, &column, PERIOD_WIDTH, STYLE_DIM, "Period");
    for (enum sched_state state = THREAD_ON_CPU; layout->shows_times && state < THREAD_STATES;
         state++)
        put_to_the_right(layout, 0, &column, TIME_WIDTH, STYLE_DIM, state_title(state));
    for (size_t i = 0; i < outline->keys.len; i++)
        area_put(layout->area, 0, layout->starts[i], layout->widths[i], STYLE_DIM,
                 sort_key_title(&outline->keys, outline->keys.at[i]));
}

static void put_share(const struct outline_layout *layout, size_t row, size_t *column,
                      unsigned mark, const struct weight *part)
{
    char text[16] = "";
    double share = part ? weight_share(*part, layout->outline->zoom->whole) : 0;
    if (part)
        snprintf(text, sizeof text, "%.2f%%", 100 * share);
    put_to_the_right(layout, row, column, SHARE_WIDTH, mark | share_style(share), text);
}

/* Returns the column after them. */
static size_t put_numbers(const struct outline_layout *layout, size_t row, unsigned mark,
                          const struct weight *self, const struct weight *total)
{
    const struct view_options *options = layout->outline->options;
    const struct weight *counted = self ?: total;
    size_t column = MARK_WIDTH;
    put_share(layout, row, &column, mark, self);
    put_share(layout, row, &column, mark, self && options->hide_total ? NULL : total);
    if (options->show_samples)
        put_to_the_right(layout, row, &column, SAMPLES_WIDTH, mark,
                         format_count(counted->samples).text);
    if (options->show_period)
        put_to_the_right(layout, row, &column, PERIOD_WIDTH, mark,
                         format_count(counted->period).text);
    return column;
}

static char *function_cell(const struct outline *outline, const char *before, const char *name,
                           const char *after, size_t width)
{
    size_t room = width - MIN(width, text_columns(before) + strlen(after));
    char *shown =
        outline->options->whole_names ? text_copy(name) : name_shorten(name, (unsigned)room);
    char *cell = text_format("%s%s%s", before, shown, after);
    free(shown);
    return cell;
}

static const char *fold_mark(const struct outline_line *line)
{
    return line->is_unfolded ? "-" : line->can_unfold ? "+" : " ";
}

static void put_row(const struct outline_layout *layout, size_t row, unsigned mark,
                    const struct outline_line *line)
{
    const struct outline *outline = layout->outline;
    area_put(layout->area, row, 0, MARK_WIDTH, mark | STYLE_DIM, fold_mark(line));
    size_t column =
        put_numbers(layout, row, mark, &line->row->shares.self, &line->row->shares.total);
    const struct profile_event *event = &outline->zoom->profile->events.at[line->row->event];
    for (enum sched_state state = THREAD_ON_CPU; layout->shows_times && state < THREAD_STATES;
         state++)
        put_to_the_right(layout, row, &column, TIME_WIDTH, mark,
                         state_time_text(event, line->row, state, outline->options).text);
    for (size_t i = 0; i < outline->keys.len; i++) {
        enum sort_key key = outline->keys.at[i];
        char *text = key == SORT_SYMBOL
                         ? function_cell(outline, "", line->row->values[i].text,
                                         line->row->inlined ? " (inlined)" : "", layout->widths[i])
                         : key_cell_text(key, line->row->values[i]);
        area_put(layout->area, row, layout->starts[i], layout->widths[i],
                 mark | (key == SORT_DSO && i ? STYLE_DIM : STYLE_PLAIN), text);
        free(text);
    }
}

static void put_branch(const struct outline_layout *layout, size_t row, unsigned mark,
                       const struct outline_line *line)
{
    const struct outline *outline = layout->outline;
    const struct lazy_node *node = &line->tree->nodes.at[line->node];
    size_t indent = (size_t)INDENT * (line->depth - MIN(line->depth, layout->hidden_depth + 1));
    char *before = text_format("%*s%s %s ", (int)MIN(indent, layout->tree_width * 2 / 3), "",
                               fold_mark(line), line->tree->inverted ? "←" : "→");
    const char *after = node->inferred ? " (inferred)" : node->inlined ? " (inlined)" : "";
    char *text = function_cell(outline, before, outline_text(outline, line, SORT_SYMBOL), after,
                               layout->tree_width);
    put_numbers(layout, row, mark, NULL, &node->total);
    area_put(layout->area, row, layout->tree_start, layout->tree_width, mark, text);
    for (size_t i = 0; sort_keys_have(&outline->keys, SORT_SYMBOL) && i < outline->keys.len; i++)
        if (outline->keys.at[i] == SORT_DSO)
            area_put(layout->area, row, layout->starts[i], layout->widths[i], mark | STYLE_DIM,
                     outline_text(outline, line, SORT_DSO));
    free(text);
    free(before);
}

void outline_draw(struct outline *outline, const struct area *area)
{
    if (!outline->lines.len || !area->rows)
        return;
    struct scroll *scroll = &outline->scroll;
    scroll_fit(scroll, area->rows - 1, outline->lines.len);
    struct outline_layout layout = lay_out(outline, area);
    put_titles(&layout);
    for (size_t i = scroll->first, row = 1; i < outline->lines.len && row < area->rows;
         i++, row++) {
        unsigned mark = i == scroll->chosen ? LOOK_MARKED : 0;
        area_put(area, row, 0, area->columns, mark, "");
        (outline->lines.at[i].tree ? put_branch : put_row)(&layout, row, mark,
                                                           &outline->lines.at[i]);
    }
}
