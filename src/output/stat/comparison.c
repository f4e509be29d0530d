#include "output/stat/comparison.h"

#include <math.h>

#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

enum { COMPARISON_SCHEMA = 1 };

static json_t *change_to_json(const struct change *change)
{
    json_t *object = json_object();
    json_put(object, "ratio", json_quantity(change->ratio));
    json_put(object, "low", json_quantity(change->low));
    json_put(object, "high", json_quantity(change->high));
    json_put(object, "verdict", json_text(verdict_name(change->verdict)));
    return object;
}

static json_t *contender_to_json(const struct comparison *comparison,
                                 const struct contender *contender, const size_t *order)
{
    json_t *object = json_object(), *metrics = json_array();
    for (size_t i = 0; i < comparison->rows.list.len; i++) {
        if (comparison->rows.list.at[order[i]].is_redundant)
            continue;
        const struct series *series = &contender->series.at[order[i]];
        json_t *metric = sections_json_row(&comparison->rows.list.at[order[i]]);
        json_put(metric, "median", json_quantity(series->median));
        if (contender != comparison->contenders.at)
            json_put(metric, "change", change_to_json(&series->change));
        json_push(metrics, metric);
    }
    json_put(object, "command", json_text(contender->label));
    json_put(object, "saved", json_boolean(contender->saved));
    json_put(object, "runs", json_quantity((double)contender->runs));
    json_put(object, "metrics", metrics);
    return object;
}

static void write_json(const struct comparison *comparison, const size_t *order, FILE *stream)
{
    json_t *document = json_object(), *commands = json_array();
    VEC_EACH(contender, &comparison->contenders)
        json_push(commands, contender_to_json(comparison, contender, order));
    json_put(document, "schema", json_integer(COMPARISON_SCHEMA));
    json_put(document, "confidence", json_real(1 - COMPARISON_RISK));
    json_put(document, "commands", commands);
    json_put(document, "notes", notes_to_json(&comparison->notes));
    json_file_write(document, stream);
}

static struct number_text letter_of(size_t index)
{
    struct number_text name;
    snprintf(name.text, sizeof name.text, "%c%.0zu", (int)('A' + index % 26), index / 26);
    return name;
}

static struct number_text format_ratio(double ratio)
{
    if (ratio < 1e6)
        return format_decimal(ratio, ratio >= 100 ? 0 : ratio >= 10 ? 1 : 3);
    struct number_text large;
    snprintf(large.text, sizeof large.text, "%.0e", ratio);
    return large;
}

static void add_change(struct table *table, const struct change *change)
{
    static const enum style styles[] = {[VERDICT_INCONCLUSIVE] = STYLE_DIM,
                                        [VERDICT_SAME] = STYLE_PLAIN,
                                        [VERDICT_BETTER] = STYLE_GREEN,
                                        [VERDICT_WORSE] = STYLE_RED};
    enum style style = styles[change->verdict];
    table_cell(table, style, "%s", isnan(change->ratio) ? "" : format_ratio(change->ratio).text);
    if (isnan(change->low) || isnan(change->high))
        table_text(table, "");
    else
        table_cell(table, STYLE_DIM, "%s to %s", format_ratio(change->low).text,
                   format_ratio(change->high).text);
    table_cell(table, style, "%s", verdict_name(change->verdict));
}

/* The first contender, beside another if `index` is not 0. */
static void print_table(const struct comparison *comparison, size_t index, const size_t *order,
                        const struct sections *sections)
{
    const struct contender *first = comparison->contenders.at, *other = first + index;
    struct table table = {0};
    table_column(&table, COLUMN_NAME, "median of");
    table_column(&table, COLUMN_NUMBER, letter_of(0).text);
    if (index) {
        char *ratio = text_format("%s/%s", letter_of(index).text, letter_of(0).text);
        table_column(&table, COLUMN_NUMBER, letter_of(index).text);
        table_column(&table, COLUMN_NUMBER, ratio);
        table_column(&table, COLUMN_NUMBER, "95% interval");
        table_column(&table, COLUMN_TEXT, "verdict");
        free(ratio);
    }
    for (size_t i = 0; i < comparison->rows.list.len; i++) {
        const struct quantity *quantity = &comparison->rows.list.at[order[i]];
        const struct series *a = &first->series.at[order[i]], *b = &other->series.at[order[i]];
        if (quantity->is_redundant || (isnan(a->median) && isnan(b->median)))
            continue;
        sections_add_label(&table, quantity);
        sections_add_value(&table, quantity, a->median);
        if (index)
            sections_add_value(&table, quantity, b->median);
        if (index && !isnan(a->median) && !isnan(b->median))
            add_change(&table, &b->change);
        table_end_row(&table);
    }
    sections_table(sections, &table);
}

static void print_legend(const struct contender *contender, size_t index,
                         const struct sections *sections)
{
    char *label = text_format("%s: ", letter_of(index).text);
    char *text = text_format("%s (%s%s run%s)", contender->label, contender->saved ? "saved, " : "",
                             format_count(contender->runs).text, contender->runs == 1 ? "" : "s");
    sections_line(sections, STYLE_BOLD, label, text);
    free(label);
    free(text);
}

static void print_tables(const struct comparison *comparison, const size_t *order,
                         const struct sections *sections)
{
    size_t count = comparison->contenders.len;
    for (size_t index = 0; index < count; index++) {
        print_legend(&comparison->contenders.at[index], index, sections);
        if (index > 0 || count == 1)
            print_table(comparison, index, order, sections);
    }
    sections_notes(sections, &comparison->notes);
}

void comparison_write(const struct comparison *comparison, enum sections_format format,
                      FILE *stream)
{
    size_t *order = quantity_rows_in_order(&comparison->rows);
    struct sections sections = sections_on(stream, format);
    if (format == SECTIONS_JSON)
        write_json(comparison, order, stream);
    else
        print_tables(comparison, order, &sections);
    free(order);
}
