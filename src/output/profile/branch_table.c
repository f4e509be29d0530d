#include "output/profile/branch_table.h"

#include <math.h>

#include "output/profile/ranking_table.h"
#include "output/profile/report_data.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/printable.h"

static double ratio(uint64_t part, uint64_t whole)
{
    return (double)part / (double)whole;
}

/* How many of the rows, which come in order, are shown. */
static size_t count_shown(const struct branch_ranking *ranking, const struct view_options *options)
{
    size_t count = 0;
    while (count < MIN(ranking->rows.len, options->row_limit ?: SIZE_MAX) &&
           100 * ratio(ranking->rows.at[count].counts.taken, ranking->taken) >=
               options->percent_limit)
        count++;
    return count;
}

static void add_end_cell(struct table *table, const struct sort_keys *keys,
                         const struct key_value *values, const struct view_options *options)
{
    char *text = text_copy("");
    for (size_t i = 0; i < keys->len; i++) {
        char *part = key_value_text(keys->at[i], values[i], options->whole_names);
        text_append(&text, " ", keys->at[i] == SORT_DSO && keys->len > 1 ? "(%s)" : "%s",
                    part ?: UNKNOWN_NAME);
        free(part);
    }
    table_text(table, text);
    free(text);
}

static void add_branch_row(struct table *table, const struct branch_ranking *ranking,
                           const struct branch_row *row, const struct view_options *options)
{
    struct taken_counts counts = row->counts;
    share_cell(table, (struct weight){.samples = counts.taken},
               (struct weight){.samples = ranking->taken});
    table_text(table, format_count(counts.taken).text);
    if (counts.judged)
        table_cell(table, counts.mispredicted ? STYLE_PLAIN : STYLE_DIM, "%.1f%%",
                   100 * ratio(counts.mispredicted, counts.judged));
    else
        table_text(table, "");
    if (counts.timed)
        table_cell(table, STYLE_PLAIN, "%.1f", ratio(counts.cycles, counts.timed));
    else
        table_text(table, "");
    for (enum branch_end end = 0; end < BRANCH_ENDS; end++)
        add_end_cell(table, &ranking->keys, row->values[end], options);
}

void branches_print(const struct branch_ranking *ranking, const struct view_options *options,
                    const struct terminal *terminal)
{
    struct table table = {.hide_titles = options->verbosity == VERBOSITY_QUIET};
    table_column(&table, COLUMN_NUMBER, "Share");
    table_column(&table, COLUMN_NUMBER, "Taken");
    table_column(&table, COLUMN_NUMBER, "Mispredicted");
    table_column(&table, COLUMN_NUMBER, "Cycles");
    table_column(&table, COLUMN_NAME, "From");
    table_column(&table, COLUMN_NAME, "To");
    size_t shown = count_shown(ranking, options);
    for (size_t i = 0; i < shown; i++)
        add_branch_row(&table, ranking, &ranking->rows.at[i], options);
    print_heading(ranking->profile, ranking->event, options, terminal);
    print_view(&table, options, terminal);
    print_omitted(ranking->rows.len - shown, options, terminal);
    table_free(&table);
}

static json_t *branch_row_json(const struct branch_ranking *ranking, const struct branch_row *row)
{
    static const char *const ends[BRANCH_ENDS] = {"from", "to"};
    struct taken_counts counts = row->counts;
    json_t *object = json_object();
    json_put(object, "event", json_text(ranking->profile->events.at[ranking->event].name));
    for (enum branch_end end = 0; end < BRANCH_ENDS; end++) {
        for (size_t i = 0; i < ranking->keys.len; i++) {
            enum sort_key key = ranking->keys.at[i];
            char name[32];
            snprintf(name, sizeof name, "%s_%s", sort_key_name(&ranking->keys, key), ends[end]);
            json_put(object, name, json_key_value(key, row->values[end][i]));
        }
    }
    json_put(object, "taken", json_count(counts.taken));
    json_put(object, "percent", json_percent(ratio(counts.taken, ranking->taken)));
    json_put(object, "mispredicted", counts.judged ? json_count(counts.mispredicted) : json_null());
    json_put(object, "cycles",
             counts.timed ? json_real(round(100 * ratio(counts.cycles, counts.timed)) / 100)
                          : json_null());
    return object;
}

void branches_write(FILE *stream, const struct branch_ranking *ranking,
                    const struct view_options *options, const char *separator)
{
    struct data_rows rows =
        separator ? csv_rows_start(stream, separator, branch_row_json(ranking, ranking->rows.at))
                  : json_rows_start(stream, profile_stats_json(ranking->profile), "rows");
    for (size_t i = 0, shown = count_shown(ranking, options); i < shown; i++)
        data_rows_add(&rows, branch_row_json(ranking, &ranking->rows.at[i]));
    if (!separator)
        json_rows_end(&rows);
}
