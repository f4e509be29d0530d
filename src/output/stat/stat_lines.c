#include "output/stat/stat_lines.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/term/table.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/printable.h"

bool stat_event_is_clock(const struct result_event *event)
{
    return text_equal(event->unit, "ns") && strstr(event->name, "-clock");
}

const char *stat_event_unit(const struct result_event *event)
{
    return stat_event_is_clock(event) ? "msec" : event->unit;
}

const char *stat_line_absence(const struct result_event *event)
{
    return event->reading.status == TACHO_NOT_COUNTED ? "<not counted>" : "<not supported>";
}

static char *value_of(const struct result_event *event, bool json)
{
    double value = result_event_value(event);
    if (isnan(value))
        return text_copy(stat_line_absence(event));
    if (stat_event_is_clock(event))
        return text_format("%.6f", value / NS_PER_MS);
    /* perf's -x gives a mean as a whole number, which is kept to unless that would be 0. */
    if (event->scale != 1 || (event->fraction != 0 && (json || !event->reading.value)))
        return text_copy(format_plain(value, 6).text);
    return text_format("%" PRIu64 "%s", event->reading.value, json ? ".000000" : "");
}

char *stat_line_in_region(const struct stat_line *line, const char *name)
{
    return line->region ? text_format("%s:%s", line->region, name) : text_copy(name);
}

char *stat_line_metric_label(const struct stat_line *line)
{
    const struct result_metric *metric = line->metric;
    char *name = line->event ? text_copy(metric->name) : stat_line_in_region(line, metric->name);
    char *label = text_format("%s%s%s", metric->unit, metric->unit[0] ? " " : "", name);
    free(name);
    return label;
}

/* Both free the text. */
static void add_field(struct table *table, enum column_kind kind, char *text)
{
    table_column(table, kind, "");
    table_text(table, text ? text : "");
    free(text);
}

static void set_text(json_t *object, const char *key, char *text)
{
    json_object_set_new(object, key, json_text(text));
    free(text);
}

static char *number_or_nothing(const char *suffix, int decimals, double number)
{
    return isnan(number) ? NULL : text_format("%.*f%s", decimals, number, suffix);
}

void stat_print_csv(const struct stat_lines *lines, const struct stat_line *line)
{
    const struct result_event *event = line->event;
    struct table table = {.hide_titles = true};
    if (lines->timed && lines->is_summary)
        add_field(&table, COLUMN_TEXT, text_copy("summary"));
    else if (lines->timed)
        add_field(&table, COLUMN_NUMBER, text_format("%.9f", (double)lines->at_ns / NS_PER_S));
    if (line->part)
        add_field(&table, COLUMN_TEXT, text_copy(line->part));
    if (line->has_cpus)
        add_field(&table, COLUMN_NUMBER, line->cpus ? text_format("%" PRIu64, line->cpus) : NULL);
    add_field(&table, COLUMN_NUMBER, event ? value_of(event, false) : NULL);
    add_field(&table, COLUMN_TEXT, event ? text_copy(stat_event_unit(event)) : NULL);
    add_field(&table, COLUMN_TEXT, event ? stat_line_in_region(line, event->name) : NULL);
    if (line->has_spread)
        add_field(&table, COLUMN_NUMBER,
                  number_or_nothing("%", 2, event ? 100 * event->spread : NAN));
    add_field(&table, COLUMN_NUMBER,
              event ? text_format("%" PRIu64, event->reading.running_ns) : NULL);
    add_field(&table, COLUMN_NUMBER,
              number_or_nothing("", 2, event ? 100 * result_event_share_running(event) : NAN));
    double metric = line->metric ? line->metric->value : NAN;
    add_field(&table, COLUMN_NUMBER,
              isnan(metric) ? NULL : text_copy(format_plain(metric, 3).text));
    add_field(&table, COLUMN_TEXT, line->metric ? stat_line_metric_label(line) : NULL);
    table_print_csv(&table, lines->stream, lines->separator);
    table_free(&table);
}

static json_t *json_number_or_null(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

void stat_print_json(const struct stat_lines *lines, const struct stat_line *line)
{
    const struct result_event *event = line->event;
    json_t *object = must_have(json_object());
    if (lines->timed && !lines->is_summary)
        json_object_set_new(object, "interval", json_real((double)lines->at_ns / NS_PER_S));
    if (line->part) {
        bool is_cpu = text_equal(line->part_key, "cpu");
        set_text(object, line->part_key, text_copy(line->part + (is_cpu ? strlen("CPU") : 0)));
    }
    if (line->cpus)
        json_object_set_new(object, "aggregate-number", json_integer((json_int_t)line->cpus));
    if (event) {
        set_text(object, "counter-value", value_of(event, true));
        set_text(object, "unit", text_copy(stat_event_unit(event)));
        set_text(object, "event", stat_line_in_region(line, event->name));
        if (line->has_spread)
            json_object_set_new(object, "variance", json_number_or_null(100 * event->spread));
        json_object_set_new(object, "event-runtime",
                            json_integer((json_int_t)event->reading.running_ns));
        json_object_set_new(object, "pcnt-running",
                            json_number_or_null(100 * result_event_share_running(event)));
        set_text(object, "status", text_copy(tacho_status_name(event->reading.status)));
    }
    if (line->metric) {
        json_object_set_new(object, "metric-value", json_number_or_null(line->metric->value));
        set_text(object, "metric-unit", stat_line_metric_label(line));
    }
    json_dumpf(object, lines->stream, JSON_REAL_PRECISION(12));
    fputc('\n', lines->stream);
    json_decref(object);
}

static void print_lines(const struct stat_lines *lines, struct stat_line line,
                        const struct result_counts *counts)
{
    VEC_EACH(event, &counts->events) {
        line.event = event;
        line.metric = result_metric_beside(counts, event);
        lines->print(lines, &line);
    }
    line.event = NULL;
    VEC_EACH(metric, &counts->metrics) {
        line.metric = metric;
        if (!metric->beside)
            lines->print(lines, &line);
    }
}

void stat_lines_print_counts(const struct stat_lines *lines, const struct result *result)
{
    struct stat_line line = {.has_spread = result->runs > 1};
    if (!result->parts.len)
        print_lines(lines, line, &result->counts);
    VEC_EACH(part, &result->parts) {
        line.part_key = result_part_kind_name(part->kind);
        line.has_cpus = part->cpus != 0;
        line.cpus = part->cpus;
        line.part = part->name;
        print_lines(lines, line, &part->counts);
    }
}

void stat_lines_print_regions(const struct stat_lines *lines, const struct result *result)
{
    VEC_EACH(region, &result->regions) {
        struct result_event calls = {
            .name = (char[]){"calls"},
            .unit = (char[]){""},
            .scale = 1,
            .reading = {.value = (uint64_t)rint(fmax(region->calls, 0)), .status = TACHO_COUNTED},
            .fraction = remainder(fmax(region->calls, 0), 1),
            .spread = region->calls_spread};
        if (isnan(region->calls))
            calls.reading.status = TACHO_NOT_COUNTED;
        struct stat_line line = {
            .region = region->name, .has_spread = result->runs > 1, .event = &calls};
        if (result->parts.len) { /* so that every line has the same fields */
            line.part_key = "thread";
            line.part = region->thread ? region->thread : "all";
            line.has_cpus = result->parts.at[0].cpus != 0;
        }
        lines->print(lines, &line);
        print_lines(lines, line, &region->counts);
        struct result_event times[REGION_TIMES_MAX];
        for (size_t i = 0, count = result_region_times(region, times); i < count; i++) {
            line.event = &times[i];
            lines->print(lines, &line);
        }
    }
}
