#include "output/profile/ranking_table.h"

#include <inttypes.h>

#include "support/memory.h"

enum { SIDE_BY_SIDE_MAX = 4, TYPICAL_COLUMN = 9, TYPICAL_KEY = 18 };

static const char *const key_titles[SORT_KEY_COUNT] = {
    "Command",  "PID",  "TID",  "CPU",     "Rank", "Region", "Waker", "Time", [SORT_DSO] = "Binary",
    "Function", "File", "Line", "Address",
};

struct ranking_printer {
    const struct ranking *ranking;
    const struct view_options *options;
    const struct terminal *terminal;
    const uint32_t *events;
    size_t event_count;
    bool shows_times; /* of its one event, by state */
    struct table table;
};

/* The rows of one group, side by side. */
struct ranking_line {
    const struct ranking_row *of_event[SIDE_BY_SIDE_MAX];
    bool printed;
};

const char *sort_key_title(const struct sort_keys *keys, enum sort_key key)
{
    return key_titles[key] ?: sort_key_name(keys, key);
}

bool row_is_shown(const struct ranking *ranking, const struct ranking_row *row,
                  const struct view_options *options)
{
    struct weight part = options->hide_total ? row->shares.self : row->shares.total;
    return part.samples &&
           100 * weight_share(part, ranking->profile->events.at[row->event].weight) >=
               options->percent_limit;
}

/* Where no row holds another, total would only repeat self. */
static bool shows_total(const struct ranking_printer *view, uint32_t event)
{
    VEC_EACH(row, &view->ranking->rows)
        if (row->event == event && row->shares.total.samples != row->shares.self.samples)
            return !view->options->hide_total;
    return false;
}

static void add_columns(struct ranking_printer *view)
{
    for (size_t i = 0; i < view->event_count; i++) {
        const char *name = view->ranking->profile->events.at[view->events[i]].name;
        table_column(&view->table, COLUMN_NUMBER, view->event_count > 1 ? name : "Self");
        table_column(&view->table, COLUMN_NUMBER, "Total");
        add_weight_columns(&view->table);
    }
    for (enum sched_state state = THREAD_ON_CPU; view->shows_times && state < THREAD_STATES;
         state++)
        table_column(&view->table, COLUMN_NUMBER, state_title(state));
    for (size_t i = 0; i < view->ranking->keys.len; i++) {
        enum sort_key key = view->ranking->keys.at[i];
        table_column(&view->table,
                     sort_key_is_number(key) || key == SORT_ADDR ? COLUMN_NUMBER : COLUMN_NAME,
                     sort_key_title(&view->ranking->keys, key));
    }
}

static void add_share_cells(struct ranking_printer *view, uint32_t event, struct shares shares,
                            bool total)
{
    struct weight whole = view->ranking->profile->events.at[event].weight;
    share_cell(&view->table, shares.self, whole);
    if (total)
        share_cell(&view->table, shares.total, whole);
    else
        table_text(&view->table, "");
    weight_cells(&view->table, shares.self, view->options);
}

const char *state_title(enum sched_state state)
{
    return state == THREAD_ON_CPU ? "On CPU" : state == THREAD_RUNNABLE ? "Runnable" : "Blocked";
}

struct number_text state_time_text(const struct profile_event *event, const struct ranking_row *row,
                                   enum sched_state state, const struct view_options *options)
{
    uint64_t ns = row->times
                      ? (options->hide_total ? row->times->self_ns : row->times->total_ns)[state]
                  : state == THREAD_BLOCKED
                      ? (options->hide_total ? row->shares.self : row->shares.total).period
                      : 0;
    if (event->is_wall_time ? state == THREAD_RUNNABLE && !event->knows_run_queue
                            : state != THREAD_BLOCKED)
        return (struct number_text){""};
    return ns ? format_duration((double)ns) : (struct number_text){"-"};
}

static void add_time_cells(struct ranking_printer *view, const struct ranking_row *row)
{
    const struct profile_event *event = &view->ranking->profile->events.at[row->event];
    for (enum sched_state state = THREAD_ON_CPU; state < THREAD_STATES; state++)
        table_text(&view->table, state_time_text(event, row, state, view->options).text);
}

static void add_function_cell(struct ranking_printer *view, const char *name, bool inlined)
{
    size_t taken = TYPICAL_COLUMN * (view->event_count * (2 + view->options->show_samples) +
                                     (view->shows_times ? 3 : 0)) +
                   TYPICAL_KEY * (view->ranking->keys.len - 1);
    char *shown = shown_name(name, taken, view->options, view->terminal);
    table_cell(&view->table, STYLE_PLAIN, "%s%s", shown, inlined ? " (inlined)" : "");
    free(shown);
}

char *key_value_text(enum sort_key key, struct key_value value, bool whole_paths)
{
    if (!value.text)
        return value.number == PROFILE_NONE
                   ? NULL
                   : text_format(key == SORT_ADDR ? "0x%" PRIx64 : "%" PRIu64, value.number);
    if (sort_key_is_field(key) || key == SORT_TIME || key == SORT_SYMBOL || key == SORT_DSO)
        return text_copy(value.text);
    if (key == SORT_WAKER && value.number != PROFILE_NONE)
        return text_format("%s (%" PRIu64 ")", value.text, value.number);
    bool is_path = key == SORT_SRCLINE || key == SORT_SRCFILE;
    return text_format(value.number == PROFILE_NONE ? "%s" : "%s:%" PRIu64,
                       is_path && !whole_paths ? basename(value.text) : value.text, value.number);
}

static void add_key_cells(struct ranking_printer *view, const struct ranking_row *row)
{
    for (size_t i = 0; i < view->ranking->keys.len; i++) {
        enum sort_key key = view->ranking->keys.at[i];
        char *text = key_value_text(key, row->values[i], view->options->whole_names);
        if (key == SORT_SYMBOL)
            add_function_cell(view, text, row->inlined);
        else
            table_cell(&view->table, !text || key == SORT_DSO ? STYLE_DIM : STYLE_PLAIN, "%s",
                       text ?: UNKNOWN_NAME);
        free(text);
    }
}

static size_t column_of(const struct ranking_printer *view, uint32_t event)
{
    size_t column = 0;
    while (column < view->event_count && view->events[column] != event)
        column++;
    return column;
}

/* Returns how many lines the limits leave out. */
static size_t add_lines(struct ranking_printer *view, struct ranking_line *lines)
{
    bool totals[SIDE_BY_SIDE_MAX] = {0};
    for (size_t i = 0; i < view->event_count; i++)
        totals[i] = shows_total(view, view->events[i]);
    size_t room = view->options->row_limit ?: SIZE_MAX, omitted = 0;
    VEC_EACH(row, &view->ranking->rows) {
        struct ranking_line *line = &lines[row->group];
        if (column_of(view, row->event) == view->event_count || line->printed ||
            !row_is_shown(view->ranking, row, view->options))
            continue;
        line->printed = true;
        if (!room) {
            omitted++;
            continue;
        }
        room--;
        for (size_t i = 0; i < view->event_count; i++)
            add_share_cells(view, view->events[i],
                            line->of_event[i] ? line->of_event[i]->shares : (struct shares){0},
                            totals[i]);
        if (view->shows_times)
            add_time_cells(view, row);
        add_key_cells(view, row);
    }
    return omitted;
}

bool shows_state_times(const struct profile *profile, uint32_t event, const struct sort_keys *keys)
{
    return event < profile->events.len &&
           (profile->events.at[event].is_wall_time || sort_keys_have(keys, SORT_WAKER));
}

static void print_side_by_side(struct ranking_printer view, const uint32_t *events, size_t count)
{
    view.events = events;
    view.event_count = count;
    view.shows_times =
        count == 1 && shows_state_times(view.ranking->profile, events[0], &view.ranking->keys);
    view.table.hide_titles = view.options->verbosity == VERBOSITY_QUIET;
    struct ranking_line *lines = allocate(view.ranking->groups.items.len, sizeof *lines);
    VEC_EACH(row, &view.ranking->rows)
        if (column_of(&view, row->event) < count)
            lines[row->group].of_event[column_of(&view, row->event)] = row;
    add_columns(&view);
    size_t omitted = add_lines(&view, lines);
    print_heading(view.ranking->profile, count > 1 ? PROFILE_NONE : events[0], view.options,
                  view.terminal);
    print_view(&view.table, view.options, view.terminal);
    print_omitted(omitted, view.options, view.terminal);
    table_free(&view.table);
    free(lines);
}

void ranking_print(const struct ranking *ranking, uint32_t event,
                   const struct view_options *options, const struct terminal *terminal)
{
    struct ranking_printer view = {.ranking = ranking, .options = options, .terminal = terminal};
    VEC(uint32_t) events = {0};
    for (uint32_t i = 0; i < ranking->profile->events.len; i++)
        if (ranking->profile->events.at[i].weight.samples && (event == PROFILE_NONE || event == i))
            VEC_PUSH(&events, i);
    /* Wall time has columns of its own. */
    size_t first = 0;
    for (size_t i = 0; i < events.len; i++) {
        uint32_t wall = events.at[i];
        if (!ranking->profile->events.at[wall].is_wall_time)
            continue;
        memmove(events.at + 1, events.at, i * sizeof *events.at);
        events.at[first++] = wall;
        print_side_by_side(view, events.at, 1);
    }
    size_t together = events.len - first <= SIDE_BY_SIDE_MAX ? events.len - first : 1;
    for (size_t i = first; i < events.len; i += together) {
        fputs(i ? "\n" : "", terminal->stream);
        print_side_by_side(view, &events.at[i], together);
    }
    VEC_FREE(&events);
}
