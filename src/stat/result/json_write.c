#include <math.h>
#include <string.h>

#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

static json_t *json_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static void put_if_known(json_t *object, const char *key, double value)
{
    if (isfinite(value))
        json_put(object, key, json_quantity(value));
}

static json_t *event_to_json(const struct result_event *event)
{
    const struct tacho_reading *reading = &event->reading;
    double value = result_event_value(event);
    /* A double would lose the last digits of a large count. */
    bool whole = !isnan(value) && event->scale == 1 && event->fraction == 0;
    json_t *object = json_object();
    json_put(object, "name", json_text(event->name));
    json_put(object, "status", json_text(tacho_status_name(reading->status)));
    json_put(object, "value", whole ? json_count(reading->value) : json_quantity(value));
    json_put(object, "raw", json_count(reading->raw));
    json_put(object, "enabled_ns", json_count(reading->enabled_ns));
    json_put(object, "running_ns", json_count(reading->running_ns));
    if (reading->flags & TACHO_READING_SOME_CORE_TYPES)
        json_put(object, "some_core_types", json_true());
    if (reading->flags & TACHO_READING_SHARED)
        json_put(object, "shared", json_true());
    json_put(object, "unit", json_text(event->unit));
    if (event->scale != 1)
        put_if_known(object, "scale", event->scale);
    put_if_known(object, "spread", event->spread);
    put_if_known(object, "exclusive", event->exclusive * event->scale);
    put_if_known(object, "min", event->min * event->scale);
    put_if_known(object, "max", event->max * event->scale);
    put_if_known(object, "summed", event->summed * event->scale);
    put_if_known(object, "thread_min", event->thread_min * event->scale);
    put_if_known(object, "thread_max", event->thread_max * event->scale);
    return object;
}

static json_t *metric_to_json(const struct result_metric *metric)
{
    json_t *object = json_object();
    json_put(object, "name", json_text(metric->name));
    json_put(object, "value", json_quantity(metric->value));
    json_put(object, "unit", json_text(metric->unit));
    if (metric->beside)
        json_put(object, "event", json_text(metric->beside));
    if (metric->parent)
        json_put(object, "parent", json_text(metric->parent));
    if (metric->threshold)
        json_put(object, "above_threshold", json_boolean(metric->threshold == THRESHOLD_ABOVE));
    if (metric->bottleneck)
        json_put(object, "bottleneck", json_true());
    if (metric->formula)
        json_put(object, "formula", json_text(metric->formula));
    if (metric->locate)
        json_put(object, "locate", json_text(metric->locate));
    return object;
}

void result_counts_to_json(const struct result_counts *counts, json_t *object)
{
    json_t *events = json_array(), *metrics = json_array();
    VEC_EACH(event, &counts->events)
        json_push(events, event_to_json(event));
    VEC_EACH(metric, &counts->metrics)
        json_push(metrics, metric_to_json(metric));
    json_put(object, "events", events);
    json_put(object, "metrics", metrics);
}

json_t *notes_to_json(const struct notes *notes)
{
    json_t *array = json_array();
    VEC_EACH(note, &notes->list)
        json_push(array, json_text(note->text));
    return array;
}

static json_t *note_ids_to_json(const struct notes *notes)
{
    json_t *array = json_array();
    VEC_EACH(note, &notes->list) {
        json_t *object = json_object();
        json_put(object, "key", json_text(note->key));
        json_put(object, "subject", json_text(note->subject));
        json_put(object, "weight", json_text(note_weight_name(note->weight)));
        json_push(array, object);
    }
    return array;
}

static void put_threads(json_t *object, const struct result_region *region)
{
    put_if_known(object, "thread_ns", region->thread_ns);
    put_if_known(object, "thread_spread", region->thread_spread);
    put_if_known(object, "exclusive_ns", region->exclusive_ns);
    put_if_known(object, "min_ns", region->min_ns);
    put_if_known(object, "max_ns", region->max_ns);
    put_if_known(object, "threads", region->threads);
    put_if_known(object, "thread_min_ns", region->thread_min_ns);
    put_if_known(object, "thread_max_ns", region->thread_max_ns);
    put_if_known(object, "imbalance", result_region_imbalance(region));
    if (!isnan(region->threads))
        json_put(object, "scope", json_text(region->whole_process ? "process" : "thread"));
    if (region->others_ran)
        json_put(object, "others_ran", json_true());
    if (region->cpu >= 0)
        json_put(object, "cpu", json_integer(region->cpu));
    if (region->moved)
        json_put(object, "moved", json_true());
}

static json_t *regions_to_json(const struct result *result)
{
    json_t *array = json_array();
    VEC_EACH(region, &result->regions) {
        json_t *object = json_object();
        json_put(object, "name", json_text(region->name));
        if (region->thread)
            json_put(object, "thread", json_text(region->thread));
        json_put(object, "calls", json_quantity(region->calls));
        put_if_known(object, "calls_spread", region->calls_spread);
        put_if_known(object, "elapsed_ns", region->elapsed_ns);
        put_if_known(object, "elapsed_spread", region->elapsed_spread);
        put_threads(object, region);
        if (result->rank >= 0 && !region->thread)
            put_if_known(object, "mean_end_ns", region->mean_end_ns);
        result_counts_to_json(&region->counts, object);
        json_push(array, object);
    }
    return array;
}

static json_t *parts_to_json(const struct result *result)
{
    json_t *array = json_array();
    VEC_EACH(part, &result->parts) {
        json_t *object = json_object();
        json_put(object, "kind", json_text(result_part_kind_name(part->kind)));
        json_put(object, "name", json_text(part->name));
        if (part->cpus)
            json_put(object, "cpus", json_count(part->cpus));
        result_counts_to_json(&part->counts, object);
        json_push(array, object);
    }
    return array;
}

char *result_interval_json(const struct result *interval, uint64_t at_ns, bool first)
{
    json_t *object = json_object();
    json_put(object, "at_ns", json_count(at_ns));
    json_put(object, "elapsed_ns", json_count(interval->elapsed_ns));
    result_counts_to_json(&interval->counts, object);
    if (interval->parts.len)
        json_put(object, "parts", parts_to_json(interval));
    if (interval->regions.len)
        json_put(object, "regions", regions_to_json(interval));

    char *text, *lines = json_file_text(object);
    size_t size;
    FILE *out = must_have(open_memstream(&text, &size));
    if (first)
        fprintf(out, "{\n  \"schema\": %d,\n  \"intervals\": [", RESULT_SCHEMA);
    else
        fputc(',', out);
    for (char *rest = lines; rest;)
        fprintf(out, "\n    %s", strsep(&rest, "\n"));
    free(lines);
    if (fclose(out) != 0)
        out_of_memory();
    return text;
}

static void put_run(json_t *document, const struct result *result)
{
    json_t *command = json_array();
    VEC_EACH(word, &result->command)
        json_push(command, json_text(*word));
    json_put(document, "command", command);
    json_put(document, "exit_status", json_integer(result->exit_status));
    if (result->rank >= 0)
        json_put(document, "rank", json_integer(result->rank));
    if (result->ranks > 0)
        json_put(document, "ranks", json_integer(result->ranks));
    if (result->host)
        json_put(document, "host", json_text(result->host));
    json_put(document, "runs", json_count(result->runs));
    if (result->cut_short)
        json_put(document, "cut_short", json_true());
    if (result->self_measured)
        json_put(document, "self_measured", json_true());
    json_put(document, "gated", json_boolean(result->gated));
    if (result->never_opened)
        json_put(document, "never_opened", json_true());
    json_put(document, "elapsed_ns", json_count(result->elapsed_ns));
    put_if_known(document, "elapsed_spread", result->elapsed_spread);
    put_if_known(document, "measured_ns", result->measured_ns);
    put_if_known(document, "measured_spread", result->measured_spread);
    put_if_known(document, "user_ns", result->user_ns);
    put_if_known(document, "system_ns", result->system_ns);
    put_if_known(document, "cpu_spread", result->cpu_spread);
    put_if_known(document, "peak_bytes", result->peak_bytes);
    put_if_known(document, "peak_spread", result->peak_spread);
}

static json_t *with_result(json_t *document, const struct result *result)
{
    put_run(document, result);
    result_counts_to_json(&result->counts, document);
    if (result->parts.len)
        json_put(document, "parts", parts_to_json(result));
    json_put(document, "regions", regions_to_json(result));
    json_put(document, "notes", notes_to_json(&result->notes));
    json_put(document, "note_ids", note_ids_to_json(&result->notes));
    return document;
}

json_t *result_to_json(const struct result *result)
{
    json_t *document = json_object();
    json_put(document, "schema", json_integer(RESULT_SCHEMA));
    return with_result(document, result);
}

void result_write_json(const struct result *result, FILE *stream)
{
    json_file_write(result_to_json(result), stream);
}

void result_write_json_after_intervals(const struct result *result, FILE *stream)
{
    char *members = json_file_text(with_result(json_object(), result));
    fprintf(stream, "\n  ],%s\n", members + strlen("{"));
    free(members);
}
