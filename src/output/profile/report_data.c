/* Each row is made once, as a JSON object; CSV has the same fields in the same order. */
#include "output/profile/report_data.h"

#include <inttypes.h>
#include <math.h>

#include "output/profile/diff_table.h"
#include "output/profile/ranking_table.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

static json_t *json_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static json_t *json_percent(double share)
{
    return json_real(round(share * 1e6) / 1e4 + 0.0); /* the sum turns -0 into 0 */
}

static void put_weight(json_t *object, const char *prefix, struct weight part, struct weight whole)
{
    char key[64];
    snprintf(key, sizeof key, "%s_samples", prefix);
    json_put(object, key, json_count(part.samples));
    snprintf(key, sizeof key, "%s_period", prefix);
    json_put(object, key, json_count(part.period));
    snprintf(key, sizeof key, "%s_percent", prefix);
    json_put(object, key, json_percent(weight_share(part, whole)));
}

static json_t *json_key_value(struct key_value value)
{
    if (!value.text)
        return value.number == PROFILE_NONE ? json_null() : json_count(value.number);
    if (value.number == PROFILE_NONE)
        return json_text(value.text);
    char *line = text_format("%s:%" PRIu64, value.text, value.number);
    json_t *text = json_text(line);
    free(line);
    return text;
}

static json_t *ranking_row_json(const struct ranking *ranking, const struct ranking_row *row)
{
    const struct profile_event *event = &ranking->profile->events.at[row->event];
    json_t *object = json_object();
    json_put(object, "event", json_text(event->name));
    for (size_t i = 0; i < ranking->keys.len; i++)
        json_put(object, sort_key_names[ranking->keys.at[i]], json_key_value(row->values[i]));
    if (sort_keys_have(&ranking->keys, SORT_SYMBOL))
        json_put(object, "inlined", json_boolean(row->inlined));
    put_weight(object, "self", row->shares.self, event->weight);
    put_weight(object, "total", row->shares.total, event->weight);
    return object;
}

static json_t *diff_row_json(const struct diff *diff, const struct diff_row *row)
{
    const struct profile_function *function = &diff->profile->functions.at[row->function];
    json_t *object = json_object();
    json_put(object, "symbol", json_text(function->name));
    json_put(object, "dso", json_text(diff->profile->dsos.at[function->dso].name));
    json_put(object, "self_change", json_percent(row->self_change));
    json_put(object, "self_is_noise", json_boolean(row->self_is_noise));
    json_put(object, "total_change", json_percent(row->total_change));
    json_put(object, "total_is_noise", json_boolean(row->total_is_noise));
    put_weight(object, "before_self", row->self[DIFF_BEFORE], diff->whole[DIFF_BEFORE]);
    put_weight(object, "after_self", row->self[DIFF_AFTER], diff->whole[DIFF_AFTER]);
    put_weight(object, "before_total", row->total[DIFF_BEFORE], diff->whole[DIFF_BEFORE]);
    put_weight(object, "after_total", row->total[DIFF_AFTER], diff->whole[DIFF_AFTER]);
    return object;
}

static json_t *event_json(const char *name, struct weight weight, bool in_ns)
{
    json_t *object = json_object();
    json_put(object, "name", json_text(name));
    json_put(object, "samples", json_count(weight.samples));
    json_put(object, "period", json_count(weight.period));
    json_put(object, "unit", json_string(in_ns ? "ns" : ""));
    return object;
}

static json_t *new_document(const struct profile *profile)
{
    json_t *document = json_object();
    json_put(document, "schema", json_integer(REPORT_SCHEMA));
    json_put(document, "notes", notes_to_json(&profile->notes));
    return document;
}

static json_t *stats_json(const struct profile *profile)
{
    json_t *document = new_document(profile), *events = json_array();
    uint64_t period = 0;
    VEC_EACH(event, &profile->events) {
        json_push(events, event_json(event->name, event->weight, event->in_ns));
        period += event->weight.period;
    }
    json_put(document, "samples", json_count(profile->samples_taken));
    json_put(document, "period", json_count(period));
    json_put(document, "lost", json_count(profile->lost));
    json_put(document, "events", events);
    return document;
}

/* Takes rows one at a time, as there may be millions. */
struct rows {
    FILE *stream;
    const char *separator; /* for CSV; NULL for JSON */
    size_t count;
};

/* Writes the document but for its closing brace, and opens the array of rows. */
static struct rows start_json_rows(FILE *stream, json_t *document)
{
    char *text = must_have(json_dumps(document, JSON_INDENT(2)));
    fprintf(stream, "%.*s,\n  \"rows\": [", (int)(strlen(text) - strlen("\n}")), text);
    free(text);
    json_decref(document);
    return (struct rows){.stream = stream};
}

static void end_json_rows(struct rows *rows)
{
    fputs("\n  ]\n}\n", rows->stream);
}

/* The table has the row's titles and cells; the first row of a file shows only the former. */
static void write_csv_row(struct rows *rows, json_t *row, bool as_titles)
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

static struct rows start_csv_rows(FILE *stream, const char *separator, json_t *example)
{
    struct rows rows = {.stream = stream, .separator = separator};
    write_csv_row(&rows, example, true);
    json_decref(example);
    return rows;
}

static void write_row(struct rows *rows, json_t *row)
{
    if (rows->separator) {
        write_csv_row(rows, row, false);
    } else {
        fputs(rows->count++ ? ",\n    " : "\n    ", rows->stream);
        json_dumpf(row, rows->stream, JSON_REAL_PRECISION(15));
    }
    json_decref(row);
}

static void write_ranking(struct rows *rows, const struct ranking *ranking, uint32_t event,
                          const struct view_options *options)
{
    VEC_EACH(row, &ranking->rows)
        if ((event == PROFILE_NONE || row->event == event) && row_is_shown(ranking, row, options))
            write_row(rows, ranking_row_json(ranking, row));
}

void ranking_write_json(FILE *stream, const struct ranking *ranking, uint32_t event,
                        const struct view_options *options)
{
    struct rows rows = start_json_rows(stream, stats_json(ranking->profile));
    write_ranking(&rows, ranking, event, options);
    end_json_rows(&rows);
}

void ranking_write_csv(FILE *stream, const struct ranking *ranking, uint32_t event,
                       const struct view_options *options, const char *separator)
{
    const struct key_value blank[SORT_KEY_COUNT] = {0};
    struct rows rows = start_csv_rows(
        stream, separator, ranking_row_json(ranking, &(struct ranking_row){.values = blank}));
    write_ranking(&rows, ranking, event, options);
}

void stats_write_json(FILE *stream, const struct profile *profile)
{
    json_file_write(stats_json(profile), stream);
}

void stats_write_csv(FILE *stream, const struct profile *profile, const char *separator)
{
    struct rows rows = start_csv_rows(stream, separator, event_json("", (struct weight){0}, false));
    VEC_EACH(event, &profile->events)
        write_row(&rows, event_json(event->name, event->weight, event->in_ns));
}

static void write_diff(struct rows *rows, const struct diff *diff,
                       const struct view_options *options)
{
    VEC_EACH(row, &diff->rows)
        if (diff_row_is_shown(row, options))
            write_row(rows, diff_row_json(diff, row));
}

void diff_write_json(FILE *stream, const struct diff *diff, const struct view_options *options)
{
    const struct profile_event *event = &diff->profile->events.at[diff->event];
    json_t *document = new_document(diff->profile);
    json_put(document, "before", event_json(event->name, diff->whole[DIFF_BEFORE], event->in_ns));
    json_put(document, "after", event_json(event->name, diff->whole[DIFF_AFTER], event->in_ns));
    struct rows rows = start_json_rows(stream, document);
    write_diff(&rows, diff, options);
    end_json_rows(&rows);
}

void diff_write_csv(FILE *stream, const struct diff *diff, const struct view_options *options,
                    const char *separator)
{
    struct rows rows = start_csv_rows(stream, separator, diff_row_json(diff, &diff->rows.at[0]));
    write_diff(&rows, diff, options);
}
