#include "region/result_json.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>

#include "base/text.h"

static void put_text(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        if (!length)
            fputs("\\ufffd", out);
        else if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *text);
        else if (character < ' ')
            fprintf(out, "\\u%04x", character);
        else
            fwrite(text, 1, length, out);
        text += MAX(length, 1);
    }
    fputc('"', out);
}

static void put_count(FILE *out, const char *key, uint64_t count, double scale)
{
    if (scale == 1 && count <= INT64_MAX)
        fprintf(out, ", \"%s\": %" PRIu64, key, count);
    else
        fprintf(out, ", \"%s\": %.17e", key, (double)count * scale);
}

static void put_in_region(FILE *out, const struct region_result *region, size_t event, double scale)
{
    const struct region_count *count = &region->counts[event];
    put_count(out, "exclusive", count->exclusive, scale);
    put_count(out, "min", count->min, scale);
    put_count(out, "max", count->max, scale);
    if (count->summed != count->inclusive.value)
        put_count(out, "summed", count->summed, scale);
    if (region->threads > 1) {
        put_count(out, "thread_min", count->least, scale);
        put_count(out, "thread_max", count->most, scale);
    }
}

/* `region` is NULL for a total. */
static void put_event(FILE *out, const struct counter_set *set, size_t index,
                      const struct tacho_reading *reading, const struct region_result *region)
{
    const struct counter_info *event = counter_set_info(set, index);
    fputs("{\"name\": ", out);
    put_text(out, event->name);
    fprintf(out, ", \"status\": \"%s\"", tacho_status_name(reading->status));
    if (reading->flags & TACHO_READING_SOME_CORE_TYPES)
        fputs(", \"some_core_types\": true", out);
    if (reading->flags & TACHO_READING_SHARED)
        fputs(", \"shared\": true", out);
    if (reading_has_value(reading))
        put_count(out, "value", reading->value, event->scale);
    else
        fputs(", \"value\": null", out);
    put_count(out, "raw", reading->raw, 1);
    put_count(out, "enabled_ns", reading->enabled_ns, 1);
    put_count(out, "running_ns", reading->running_ns, 1);
    fputs(", \"unit\": ", out);
    put_text(out, event->unit);
    if (event->scale != 1)
        put_count(out, "scale", 1, event->scale);
    if (region && reading_has_value(reading))
        put_in_region(out, region, index, event->scale);
    fputc('}', out);
}

static void start_item(FILE *out, size_t index, int indent)
{
    fprintf(out, "%s\n%*s", index ? "," : "", indent, "");
}

static void put_threads(FILE *out, const struct region_result *region)
{
    const struct region_count *time = &region->thread_time;
    put_count(out, "thread_ns", time->inclusive.value, 1);
    put_count(out, "exclusive_ns", time->exclusive, 1);
    put_count(out, "min_ns", time->min, 1);
    put_count(out, "max_ns", time->max, 1);
    put_count(out, "threads", region->threads, 1);
    if (region->threads > 1) {
        put_count(out, "thread_min_ns", time->least, 1);
        put_count(out, "thread_max_ns", time->most, 1);
        double mean = (double)time->inclusive.value / (double)region->threads;
        fprintf(out, ", \"imbalance\": %.17e", mean > 0 ? (double)time->most / mean - 1 : 0);
    }
    fprintf(out, ", \"scope\": \"%s\"", region->whole_process ? "process" : "thread");
    if (region->others_ran)
        fputs(", \"others_ran\": true", out);
}

static void put_region(FILE *out, const struct region_result *region,
                       const struct standalone_result *result)
{
    const struct counter_set *set = result->set;
    fputs("{\"name\": ", out);
    put_text(out, region->name);
    put_count(out, "calls", region->calls, 1);
    if (reading_has_value(&region->wall.inclusive))
        put_count(out, "elapsed_ns", region->wall.inclusive.value, 1);
    put_threads(out, region);
    if (result->rank.rank >= 0 && isfinite(region->mean_end_ns))
        fprintf(out, ", \"mean_end_ns\": %.17e", region->mean_end_ns);
    fputs(", \"metrics\": [], \"events\": [", out);
    for (size_t i = 0; set && i < counter_set_size(set); i++) {
        start_item(out, i, 6);
        put_event(out, set, i, &region->counts[i].inclusive, region);
    }
    fputs("]}", out);
}

static void put_run(FILE *out, const struct standalone_result *result)
{
    fputs("{\"schema\": 1, \"command\": [", out);
    for (size_t at = 0; at < result->command_size; at += strlen(result->command + at) + 1) {
        fputs(at ? ", " : "", out);
        put_text(out, result->command + at);
    }
    fprintf(out, "], \"exit_status\": %d", result->exit_status);
    if (result->rank.rank >= 0) {
        put_count(out, "rank", (uint64_t)result->rank.rank, 1);
        if (result->rank.size > 0)
            put_count(out, "ranks", (uint64_t)result->rank.size, 1);
        fputs(", \"host\": ", out);
        put_text(out, result->rank.host);
    }
    fprintf(out, ",\n  \"runs\": 1, \"self_measured\": true, \"gated\": %s",
            result->gated ? "true" : "false");
    put_count(out, "elapsed_ns", result->elapsed_ns, 1);
    put_count(out, "measured_ns", result->measured_ns, 1);
}

static void put_note_id(FILE *out, const struct note *note)
{
    fprintf(out, "{\"key\": \"%s\", \"subject\": ", note->key);
    put_text(out, note->subject);
    fprintf(out, ", \"weight\": \"%s\"}", note_weight_name(note->weight));
}

static void put_document(FILE *out, const struct standalone_result *result)
{
    const struct region_snapshot *snapshot = result->snapshot;
    put_run(out, result);
    fputs(",\n  \"metrics\": [],\n  \"events\": [", out);
    for (size_t i = 0; result->totals && i < counter_set_size(result->set); i++) {
        start_item(out, i, 4);
        put_event(out, result->set, i, &result->totals[i], NULL);
    }
    fputs("],\n  \"regions\": [", out);
    for (size_t i = 0; i < snapshot->regions.len; i++) {
        start_item(out, i, 4);
        put_region(out, &snapshot->regions.at[i], result);
    }
    fputs("],\n  \"notes\": [", out);
    for (size_t i = 0; i < snapshot->notes.len; i++) {
        start_item(out, i, 4);
        put_text(out, snapshot->notes.at[i].text);
    }
    fputs("],\n  \"note_ids\": [", out);
    for (size_t i = 0; i < snapshot->notes.len; i++) {
        start_item(out, i, 4);
        put_note_id(out, &snapshot->notes.at[i]);
    }
    fputs("]}\n", out);
}

void standalone_result_write(const struct standalone_result *result, FILE *out)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), programs = uselocale(plain);
    put_document(out, result);
    uselocale(programs);
    freelocale(plain);
}
