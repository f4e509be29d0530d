#include "output/profile/data_rows.h"

#include <inttypes.h>
#include <math.h>

#include "output/term/table.h"
#include "support/json_file.h"
#include "support/memory.h"

json_t *json_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *json_percent(double share)
{
    return json_real(round(share * 1e6) / 1e4 + 0.0); /* the sum turns -0 into 0 */
}

void json_put_weight(json_t *object, const char *prefix, struct weight part, struct weight whole)
{
    char key[64];
    snprintf(key, sizeof key, "%s_samples", prefix);
    json_put(object, key, json_count(part.samples));
    snprintf(key, sizeof key, "%s_period", prefix);
    json_put(object, key, json_count(part.period));
    snprintf(key, sizeof key, "%s_percent", prefix);
    json_put(object, key, json_percent(weight_share(part, whole)));
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

struct data_rows json_rows_start(FILE *stream, json_t *document, const char *name)
{
    char *text = must_have(json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
    fprintf(stream, "%.*s,\n  \"%s\": [", (int)(strlen(text) - strlen("\n}")), text, name);
    free(text);
    json_decref(document);
    return (struct data_rows){.stream = stream};
}

void json_rows_end(struct data_rows *rows)
{
    fputs("\n  ]\n}\n", rows->stream);
}

/* The table has the row's titles and cells; the first row of a file shows only the former. */
static void write_csv_row(struct data_rows *rows, json_t *row, bool as_titles)
{
    struct table table = {.hide_titles = !as_titles};
    const char *key;
    json_t *value;
    json_object_foreach(row, key, value) {
        table_column(&table, json_is_string(value) ? COLUMN_TEXT : COLUMN_NUMBER, key);
        if (as_titles)
            continue;
        if (json_is_real(value))
            table_cell(&table, STYLE_PLAIN, "%.4f", json_real_value(value));
        else if (json_is_integer(value))
            table_cell(&table, STYLE_PLAIN, "%lld", (long long)json_integer_value(value));
        else if (json_is_boolean(value))
            table_text(&table, json_is_true(value) ? "true" : "false");
        else
            table_text(&table, json_string_value(value) ?: "");
    }
    table_print_csv(&table, rows->stream, rows->separator);
    table_free(&table);
}

struct data_rows csv_rows_start(FILE *stream, const char *separator, json_t *example)
{
    struct data_rows rows = {.stream = stream, .separator = separator};
    write_csv_row(&rows, example, true);
    json_decref(example);
    return rows;
}

void data_rows_add(struct data_rows *rows, json_t *row)
{
    if (rows->separator) {
        write_csv_row(rows, row, false);
    } else {
        fputs(rows->count++ ? ",\n    " : "\n    ", rows->stream);
        json_dumpf(row, rows->stream, JSON_REAL_PRECISION(15));
    }
    json_decref(row);
}
