#include "output/profile/diff_table.h"

#include <math.h>

#include "base/text.h"
#include "support/memory.h"

enum { OTHER_COLUMNS = 56 };

bool diff_row_is_shown(const struct diff_row *row, const struct view_options *options)
{
    if (options->hide_total && !row->self[DIFF_BEFORE].samples && !row->self[DIFF_AFTER].samples)
        return false;
    double change = MAX(fabs(row->self_change), options->hide_total ? 0 : fabs(row->total_change));
    return 100 * change >= options->percent_limit;
}

static void print_side(const struct diff *diff, enum diff_side side,
                       const struct terminal *terminal)
{
    const struct profile_event *event = &diff->profile->events.at[diff->event];
    struct weight whole = diff->whole[side];
    whole.samples -= diff->stand_ins[side];
    char *weight = describe_weight(event, whole);
    if (diff->stand_ins[side] && !event->is_wall_time)
        text_append(&weight, " ", "with the " UNSAMPLED_NAME " time");
    char *text = text_format("%s, %s", diff->profile->recordings.at[side].path, weight);
    terminal_paragraph(terminal, STYLE_BOLD, side == DIFF_BEFORE ? "Before: " : "After:  ", text);
    free(text);
    free(weight);
}

static void change_cell(struct table *table, double change, bool is_noise)
{
    enum style style = is_noise ? STYLE_DIM : change > 0 ? STYLE_RED : STYLE_BLUE;
    table_cell(table, style, "%s%+.2f%%", is_noise ? "~" : "", 100 * change);
}

static void add_row(struct table *table, const struct diff *diff, const struct diff_row *row,
                    const struct view_options *options, const struct terminal *terminal)
{
    change_cell(table, row->self_change, row->self_is_noise);
    for (enum diff_side side = DIFF_BEFORE; side < DIFF_SIDES; side++)
        table_cell(table, STYLE_PLAIN, "%.2f%%",
                   100 * weight_share(row->self[side], diff->whole[side]));
    if (!diff->profile->events.at[diff->event].lacks_stacks && !options->hide_total)
        change_cell(table, row->total_change, row->total_is_noise);
    else
        table_text(table, "");
    const struct profile_function *function = &diff->profile->functions.at[row->function];
    char *name = shown_name(function->name, OTHER_COLUMNS, options, terminal);
    table_text(table, name);
    free(name);
    table_cell(table, STYLE_DIM, "%s", diff->profile->dsos.at[function->dso].name);
}

void diff_print(const struct diff *diff, const struct view_options *options,
                const struct terminal *terminal)
{
    if (options->verbosity != VERBOSITY_QUIET) {
        print_side(diff, DIFF_BEFORE, terminal);
        print_side(diff, DIFF_AFTER, terminal);
        terminal_scope(terminal, &diff->profile->notes);
        terminal_print(terminal, STYLE_DIM, "%s\n\n",
                       diff->profile->events.at[diff->event].lacks_counts
                           ? "The number of samples is unknown, so any change may be noise."
                           : "~ marks a change that sampling noise would explain.");
    }
    struct table table = {.hide_titles = options->verbosity == VERBOSITY_QUIET};
    table_column(&table, COLUMN_NUMBER, "Self change");
    table_column(&table, COLUMN_NUMBER, "Before");
    table_column(&table, COLUMN_NUMBER, "After");
    table_column(&table, COLUMN_NUMBER, "Total change");
    table_column(&table, COLUMN_NAME, "Function");
    table_column(&table, COLUMN_NAME, "Binary");
    size_t count = 0, limit = options->row_limit ?: SIZE_MAX;
    VEC_EACH(row, &diff->rows)
        if (diff_row_is_shown(row, options) && count++ < limit)
            add_row(&table, diff, row, options, terminal);
    print_view(&table, options, terminal);
    print_omitted(count - MIN(count, limit), options, terminal);
    table_free(&table);
}
