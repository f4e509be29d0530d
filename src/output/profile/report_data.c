#include "output/profile/report_data.h"

#include "base/text.h"
#include "output/profile/diff_table.h"
#include "output/profile/ranking_table.h"
#include "profile/facts.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

json_t *json_key_value(enum sort_key key, struct key_value value)
{
    if (sort_key_is_number(key) && value.number != PROFILE_NONE)
        return json_count(value.number);
    if (sort_key_is_field(key) && value.text && value.number == FIELD_IS_DECIMAL)
        return json_integer(strtoll(value.text, NULL, 10));
    if (key == SORT_WAKER)
        value.number = PROFILE_NONE;
    char *text = key_value_text(key, value, true);
    json_t *json = text ? json_text(text) : json_null();
    free(text);
    return json;
}

static void put_state_times(json_t *object, const char *prefix, const uint64_t *ns,
                            const struct profile_event *event)
{
    static const char *const names[THREAD_STATES] = {"", "on_cpu", "runnable", "blocked"};
    for (enum sched_state state = THREAD_ON_CPU; state < THREAD_STATES; state++) {
        char *name = text_format("%s_%s_ns", prefix, names[state]);
        bool is_known = state != THREAD_RUNNABLE || event->knows_run_queue;
        json_put(object, name, is_known ? json_count(ns[state]) : json_null());
        free(name);
    }
}

/* Makes null of the numbers that the event's files do not give. */
static json_t *without_unknowns(json_t *object, const struct profile_event *event)
{
    if (!event->lacks_counts && !event->lacks_periods)
        return object;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        bool rests_on_counts = text_ends_with(key, "samples") || text_ends_with(key, "_is_noise");
        if (rests_on_counts ? event->lacks_counts
                            : event->lacks_periods && text_ends_with(key, "period"))
            json_object_iter_set_new(object, at, json_null());
    }
    return object;
}

static json_t *ranking_row_json(const struct ranking *ranking, const struct ranking_row *row)
{
    const struct profile_event *event = &ranking->profile->events.at[row->event];
    json_t *object = json_object();
    json_put(object, "event", json_text(event->name));
    for (size_t i = 0; i < ranking->keys.len; i++) {
        enum sort_key key = ranking->keys.at[i];
        json_put(object, sort_key_name(&ranking->keys, key), json_key_value(key, row->values[i]));
        if (key == SORT_WAKER)
            json_put(object, "waker_tid",
                     json_key_value(SORT_TID, (struct key_value){NULL, row->values[i].number}));
    }
    if (sort_keys_have(&ranking->keys, SORT_SYMBOL))
        json_put(object, "inlined", json_boolean(row->inlined));
    json_put_weight(object, "self", row->shares.self, event->weight);
    json_put_weight(object, "total", row->shares.total, event->weight);
    if (row->times) {
        put_state_times(object, "self", row->times->self_ns, event);
        put_state_times(object, "total", row->times->total_ns, event);
    }
    return without_unknowns(object, event);
}

static json_t *diff_row_json(const struct diff *diff, const struct diff_row *row, bool with_file)
{
    const struct profile_function *function = &diff->profile->functions.at[row->function];
    json_t *object = json_object();
    json_put(object, "symbol", json_text(function->name));
    json_put(object, "dso", json_text(diff->profile->dsos.at[function->dso].name));
    json_put(object, "self_change", json_percent(row->self_change));
    json_put(object, "self_is_noise", json_boolean(row->self_is_noise));
    json_put(object, "total_change", json_percent(row->total_change));
    json_put(object, "total_is_noise", json_boolean(row->total_is_noise));
    json_put_weight(object, "before_self", row->self[DIFF_BEFORE], diff->whole[DIFF_BEFORE]);
    json_put_weight(object, "after_self", row->self[DIFF_AFTER], diff->whole[DIFF_AFTER]);
    json_put_weight(object, "before_total", row->total[DIFF_BEFORE], diff->whole[DIFF_BEFORE]);
    json_put_weight(object, "after_total", row->total[DIFF_AFTER], diff->whole[DIFF_AFTER]);
    if (with_file)
        json_put(object, "after_file", json_text(diff->profile->recordings.at[DIFF_AFTER].path));
    return without_unknowns(object, &diff->profile->events.at[diff->event]);
}

static json_t *event_json(const struct profile_event *event, struct weight weight)
{
    json_t *object = json_object();
    json_put(object, "name", json_text(event->name));
    json_put(object, "samples", json_count(weight.samples));
    json_put(object, "period", json_count(weight.period));
    json_put(object, "unit", json_string(period_unit(event)));
    return without_unknowns(object, event);
}

json_t *report_document(const struct notes *notes)
{
    json_t *document = json_object();
    json_put(document, "schema", json_integer(REPORT_SCHEMA));
    json_put(document, "notes", notes_to_json(notes));
    return document;
}

json_t *profile_stats_json(const struct profile *profile)
{
    json_t *document = report_document(&profile->notes), *events = json_array();
    uint64_t period = 0;
    VEC_EACH(event, &profile->events) {
        json_push(events, event_json(event, event->weight));
        period += event->weight.period;
    }
    json_put(document, "samples",
             profile_knows_counts(profile) ? json_count(profile->samples_taken) : json_null());
    json_put(document, "period", profile_knows_periods(profile) ? json_count(period) : json_null());
    json_put(document, "lost",
             profile_knows(profile, FACT_LOSSES) ? json_count(profile->lost) : json_null());
    json_put(document, "events", events);
    return document;
}

static void write_ranking(struct data_rows *rows, const struct ranking *ranking, uint32_t event,
                          const struct view_options *options)
{
    VEC_EACH(row, &ranking->rows)
        if ((event == PROFILE_NONE || row->event == event) && row_is_shown(ranking, row, options))
            data_rows_add(rows, ranking_row_json(ranking, row));
}

void ranking_write_json(FILE *stream, const struct ranking *ranking, uint32_t event,
                        const struct view_options *options)
{
    struct data_rows rows = json_rows_start(stream, profile_stats_json(ranking->profile), "rows");
    write_ranking(&rows, ranking, event, options);
    json_rows_end(&rows);
}

void ranking_write_csv(FILE *stream, const struct ranking *ranking, uint32_t event,
                       const struct view_options *options, const char *separator)
{
    const struct key_value blank[SORT_KEY_COUNT] = {0};
    bool is_wall_time = event != PROFILE_NONE && ranking->profile->events.at[event].is_wall_time;
    struct ranking_row example = {
        blank, .times = is_wall_time ? &(struct state_times){.prominence = 0} : NULL};
    struct data_rows rows = csv_rows_start(stream, separator, ranking_row_json(ranking, &example));
    write_ranking(&rows, ranking, event, options);
}

void stats_write_json(FILE *stream, const struct profile *profile)
{
    json_file_write(profile_stats_json(profile), stream);
}

void stats_write_csv(FILE *stream, const struct profile *profile, const char *separator)
{
    struct data_rows rows = csv_rows_start(
        stream, separator, event_json(&(struct profile_event){.name = ""}, (struct weight){0}));
    VEC_EACH(event, &profile->events)
        data_rows_add(&rows, event_json(event, event->weight));
}

static void write_diff(struct data_rows *rows, const struct diff *diff,
                       const struct view_options *options, bool with_file)
{
    VEC_EACH(row, &diff->rows)
        if (diff_row_is_shown(row, options))
            data_rows_add(rows, diff_row_json(diff, row, with_file));
}

void diff_write_json(FILE *stream, const struct diff *diff, struct diff_place place,
                     const struct view_options *options)
{
    const struct profile_event *event = &diff->profile->events.at[diff->event];
    json_t *document = report_document(&diff->profile->notes);
    json_put(document, "before", event_json(event, diff->whole[DIFF_BEFORE]));
    json_put(document, "after", event_json(event, diff->whole[DIFF_AFTER]));
    if (place.count > 1) {
        json_put(document, "after_file", json_text(diff->profile->recordings.at[DIFF_AFTER].path));
        fputs(place.index ? ",\n" : "[\n", stream);
    }
    struct data_rows rows = json_rows_start(stream, document, "rows");
    write_diff(&rows, diff, options, false);
    json_rows_end(&rows);
    if (place.count > 1 && place.index + 1 == place.count)
        fputs("]\n", stream);
}

void diff_write_csv(FILE *stream, const struct diff *diff, struct diff_place place,
                    const struct view_options *options, const char *separator)
{
    struct data_rows rows =
        place.index ? (struct data_rows){stream, .separator = separator}
                    : csv_rows_start(stream, separator,
                                     diff_row_json(diff, &diff->rows.at[0], place.count > 1));
    write_diff(&rows, diff, options, place.count > 1);
}
