#include "output/stat/merged.h"

#include <inttypes.h>

#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

enum { MERGED_SCHEMA = 1, MOST_MISSING_LISTED = 100000 };

/* Less than this is more likely noise than a rank with too much to do. */
#define NOTABLE_IMBALANCE 0.05

static json_t *rank_to_json(int64_t rank)
{
    return rank < 0 ? json_null() : json_integer(rank);
}

static json_t *row_to_json(const struct merged *merged, size_t row)
{
    const struct spread *spread = &merged->spreads.at[row];
    json_t *object = sections_json_row(&merged->rows.list.at[row]);
    json_put(object, "sum", json_quantity(spread->sum));
    json_put(object, "min", json_quantity(spread->min));
    json_put(object, "mean", json_quantity(spread->mean));
    json_put(object, "max", json_quantity(spread->max));
    json_put(object, "imbalance", json_quantity(spread->imbalance));
    json_put(object, "slowest_rank", rank_to_json(spread->slowest_rank));
    return object;
}

static json_t *slowest_to_json(const struct merged *merged)
{
    json_t *object = row_to_json(merged, merged->worst_row);
    const char *host = merged_host(merged, merged->spreads.at[merged->worst_row].slowest_rank);
    if (host)
        json_put(object, "host", json_text(host));
    return object;
}

static json_t *missing_to_json(const struct merged *merged)
{
    json_t *array = json_array();
    VEC_EACH(range, &merged->missing)
        for (int64_t rank = range->first;
             rank <= range->last && json_array_size(array) < MOST_MISSING_LISTED; rank++)
            json_push(array, json_integer(rank));
    return array;
}

static void write_json(const struct merged *merged, const size_t *order, FILE *stream)
{
    json_t *document = json_object(), *metrics = json_array();
    for (size_t i = 0; i < merged->spreads.len; i++)
        json_push(metrics, row_to_json(merged, order[i]));
    json_put(document, "schema", json_integer(MERGED_SCHEMA));
    json_put(document, "ranks", json_integer(merged->size));
    json_put(document, "merged", json_integer((json_int_t)merged->ranks.len));
    json_put(document, "missing_ranks", missing_to_json(merged));
    json_put(document, "slowest", slowest_to_json(merged));
    json_put(document, "metrics", metrics);
    json_put(document, "notes", notes_to_json(&merged->notes));
    json_file_write(document, stream);
}

static void add_row(struct table *table, const struct merged *merged, size_t row)
{
    const struct quantity *quantity = &merged->rows.list.at[row];
    const struct spread *spread = &merged->spreads.at[row];
    sections_add_label(table, quantity);
    sections_add_value(table, quantity, spread->sum);
    if (spread->known) {
        sections_add_value(table, quantity, spread->min);
        sections_add_value(table, quantity, spread->mean);
        sections_add_value(table, quantity, spread->max);
        enum style style = spread->imbalance < NOTABLE_IMBALANCE ? STYLE_DIM
                           : row == merged->worst_row            ? STYLE_RED
                                                                 : STYLE_PLAIN;
        table_cell(table, style, "%.1f%%", 100 * spread->imbalance);
        if (spread->max > spread->min)
            table_cell(table, style, "%" PRId64, spread->slowest_rank);
    }
    table_end_row(table);
}

static void print_table(const struct merged *merged, const size_t *order,
                        const struct sections *sections)
{
    static const char *const titles[] = {"sum", "min", "mean", "max", "imbalance", "slowest rank"};
    struct table table = {0};
    table_column(&table, COLUMN_NAME, "");
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_column(&table, COLUMN_NUMBER, titles[i]);
    for (size_t i = 0; i < merged->spreads.len; i++)
        add_row(&table, merged, order[i]);
    sections_table(sections, &table);
}

static void print_slowest(const struct merged *merged, const struct sections *sections)
{
    const struct quantity *quantity = &merged->rows.list.at[merged->worst_row];
    const struct spread *spread = &merged->spreads.at[merged->worst_row];
    if (!(spread->imbalance >= NOTABLE_IMBALANCE))
        return;
    char *text = text_format("rank %" PRId64, spread->slowest_rank);
    const char *host = merged_host(merged, spread->slowest_rank);
    if (host)
        text_append(&text, " ", "on %s", host);
    if (quantity->region)
        text_append(&text, ", ", "in region %s", quantity->region);
    text_append(&text, ": ", "its %s is %s, against a mean of %s.", quantity->name,
                quantity_format(spread->max, quantity->unit).text,
                quantity_format(spread->mean, quantity->unit).text);
    sections_line(sections, STYLE_BOLD, "slowest: ", text);
    free(text);
}

static void print_summary(const struct merged *merged, const size_t *order,
                          const struct sections *sections)
{
    char *count = text_format("%s of %s", format_count(merged->ranks.len).text,
                              format_count((uint64_t)merged->size).text);
    sections_line(sections, STYLE_BOLD, "ranks: ", count);
    free(count);
    print_table(merged, order, sections);
    print_slowest(merged, sections);
    sections_notes(sections, &merged->notes);
}

void merged_write(const struct merged *merged, enum sections_format format, FILE *stream)
{
    size_t *order = quantity_rows_in_order(&merged->rows);
    struct sections sections = sections_on(stream, format);
    if (format == SECTIONS_JSON)
        write_json(merged, order, stream);
    else
        print_summary(merged, order, &sections);
    free(order);
}
