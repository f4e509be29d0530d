#include "output/stat/merged.h"

#include <inttypes.h>
#include <math.h>

#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

enum { MERGED_SCHEMA = 1, MOST_MISSING_LISTED = 100000 };

/* Less than this is more likely noise than a rank with too much to do. */
#define NOTABLE_IMBALANCE 0.05

static bool is_shown(const struct merged *merged, size_t row)
{
    return !merged->rows.list.at[row].is_redundant;
}

static bool is_of_wait(const struct merged *merged, size_t row)
{
    return waits_include(&merged->waits, merged->rows.list.at[row].region);
}

static json_t *rank_to_json(int64_t rank)
{
    return rank < 0 ? json_null() : json_integer(rank);
}

static json_t *row_to_json(const struct merged *merged, size_t row)
{
    const struct spread *spread = &merged->spreads.at[row];
    json_t *object = sections_json_row(&merged->rows.list.at[row]);
    json_put(object, "value", json_quantity(spread->of_job));
    json_put(object, "sum", json_quantity(spread->sum));
    json_put(object, "min", json_quantity(spread->min));
    json_put(object, "mean", json_quantity(spread->mean));
    json_put(object, "max", json_quantity(spread->max));
    json_put(object, "imbalance", json_quantity(spread->imbalance));
    json_put(object, "slowest_rank", rank_to_json(spread->slowest_rank));
    if (is_of_wait(merged, row))
        json_put(object, "wait", json_true());
    return object;
}

static json_t *slowest_to_json(const struct merged *merged)
{
    json_t *object = row_to_json(merged, merged->worst_row);
    const char *host = merged_host(merged, merged->slowest_rank);
    json_put(object, "slowest_rank", rank_to_json(merged->slowest_rank));
    if (merged->holdup.wait)
        json_put(object, "others_wait_in", json_text(merged->holdup.wait));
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
        if (is_shown(merged, order[i]))
            json_push(metrics, row_to_json(merged, order[i]));
    json_put(document, "schema", json_integer(MERGED_SCHEMA));
    json_put(document, "ranks", json_integer(merged->size));
    json_put(document, "merged", json_integer((json_int_t)merged->ranks.len));
    json_put(document, "missing_ranks", missing_to_json(merged));
    json_put(document, "slowest", slowest_to_json(merged));
    json_put(document, "metrics", metrics);
    json_put(document, "notes", notes_to_json(&merged->notes));
    json_put(document, "job", result_to_json(&merged->job.result));
    json_file_write(document, stream);
}

static void add_csv_number(struct table *table, double value)
{
    if (isfinite(value))
        table_cell(table, STYLE_PLAIN, value == rint(value) ? "%.0f" : "%.15g", value);
    else
        table_text(table, "");
}

static void write_csv(const struct merged *merged, const size_t *order, FILE *stream)
{
    static const char *const texts[] = {"name", "region", "unit"};
    static const char *const numbers[] = {"value", "sum",       "min",          "mean",
                                          "max",   "imbalance", "slowest_rank", "wait"};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        table_column(&table, COLUMN_TEXT, texts[i]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_column(&table, COLUMN_NUMBER, numbers[i]);
    for (const size_t *row = order; row < order + merged->spreads.len; row++) {
        const struct quantity *quantity = &merged->rows.list.at[*row];
        const struct spread *spread = &merged->spreads.at[*row];
        if (!is_shown(merged, *row))
            continue;
        char *label = quantity_label(quantity);
        table_text(&table, label);
        free(label);
        table_text(&table, quantity->region ?: "");
        table_text(&table, quantity->unit);
        double rank = spread->known ? (double)spread->slowest_rank : NAN;
        double values[] = {
            spread->of_job, spread->sum,       spread->min, spread->mean,
            spread->max,    spread->imbalance, rank,        is_of_wait(merged, *row)};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            add_csv_number(&table, values[i]);
    }
    table_print_csv(&table, stream, ",");
    table_free(&table);
}

static void add_row(struct table *table, const struct merged *merged, size_t row)
{
    const struct quantity *quantity = &merged->rows.list.at[row];
    const struct spread *spread = &merged->spreads.at[row];
    sections_add_label(table, quantity);
    bool is_metric = quantity->kind == QUANTITY_METRIC;
    sections_add_value(table, quantity, is_metric ? spread->of_job : spread->sum);
    if (spread->known) {
        sections_add_value(table, quantity, spread->min);
        sections_add_value(table, quantity, spread->mean);
        sections_add_value(table, quantity, spread->max);
        enum style style = spread->imbalance < NOTABLE_IMBALANCE ? STYLE_DIM
                           : row == merged->worst_row            ? STYLE_RED
                                                                 : STYLE_PLAIN;
        table_cell(table, style, "%.1f%%", 100 * spread->imbalance);
        if (spread->max > spread->min && !is_metric && is_of_wait(merged, row))
            table_cell(table, STYLE_DIM, "a wait");
        else if (spread->max > spread->min && !is_metric)
            table_cell(table, style, "%" PRId64, spread->slowest_rank);
    }
    table_end_row(table);
}

/* Either the amounts or the metrics, which have no sum. */
static void print_table(const struct merged *merged, const size_t *order, bool of_metrics,
                        const struct sections *sections)
{
    const char *const titles[] = {
        of_metrics ? "job" : "sum",      "min", "mean", "max", "imbalance",
        of_metrics ? "" : "slowest rank"};
    struct table table = {0};
    table_column(&table, COLUMN_NAME, "");
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_column(&table, COLUMN_NUMBER, titles[i]);
    for (const size_t *row = order; row < order + merged->spreads.len; row++)
        if (is_shown(merged, *row) &&
            of_metrics == (merged->rows.list.at[*row].kind == QUANTITY_METRIC))
            add_row(&table, merged, *row);
    if (table.cells.len)
        sections_table(sections, &table);
    else
        table_free(&table);
}

static bool is_notable(const struct merged *merged)
{
    const struct holdup *holdup = &merged->holdup;
    double mean = merged->spreads.at[merged->worst_row].mean;
    if (holdup->wait && !holdup->work) /* short waits differ by much, and matter little */
        return holdup->waited_ns >= NOTABLE_IMBALANCE / 2 * (double)merged->job.result.elapsed_ns;
    return merged->slowest_value / mean - 1 >= NOTABLE_IMBALANCE;
}

static void print_slowest(const struct merged *merged, const struct sections *sections)
{
    const struct quantity *quantity = &merged->rows.list.at[merged->worst_row];
    const struct holdup *holdup = &merged->holdup;
    if (!is_notable(merged))
        return;
    char *text = text_format("rank %" PRId64, merged->slowest_rank);
    const char *host = merged_host(merged, merged->slowest_rank);
    if (host)
        text_append(&text, " ", "on %s", host);
    if (holdup->wait && !holdup->work) {
        text_append(&text, ", ", "in work that no region marks.");
    } else {
        if (quantity->region)
            text_append(&text, ", ", "in region %s", quantity->region);
        text_append(
            &text, ": ", "its %s is %s, against a mean of %s.", quantity->name,
            quantity_format(merged->slowest_value, quantity->unit).text,
            quantity_format(merged->spreads.at[merged->worst_row].mean, quantity->unit).text);
    }
    if (holdup->wait)
        text_append(&text, " ", "The others wait for it in %s.", holdup->wait);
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
    print_table(merged, order, false, sections);
    print_table(merged, order, true, sections);
    print_slowest(merged, sections);
    sections_notes(sections, &merged->notes);
}

void merged_write(const struct merged *merged, enum sections_format format, FILE *stream)
{
    size_t *order = quantity_rows_in_order(&merged->rows);
    struct sections sections = sections_on(stream, format);
    if (format == SECTIONS_JSON)
        write_json(merged, order, stream);
    else if (format == SECTIONS_CSV)
        write_csv(merged, order, stream);
    else
        print_summary(merged, order, &sections);
    free(order);
}
