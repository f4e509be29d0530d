#include "stat/result/result.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "count/reading.h"
#include "support/memory.h"

struct result result_empty(void)
{
    return (struct result){
        .runs = 1,
        .measured_ns = NAN,
        .user_ns = NAN,
        .system_ns = NAN,
        .peak_bytes = NAN,
        .elapsed_spread = NAN,
        .measured_spread = NAN,
        .cpu_spread = NAN,
        .peak_spread = NAN,
        .rank = -1,
        .ranks = -1,
    };
}

struct result_event *result_add_event(struct result_counts *counts, const char *name,
                                      const char *unit, struct tacho_reading reading)
{
    struct result_event event = {
        .name = text_copy(name),
        .unit = text_copy(unit),
        .scale = 1,
        .reading = reading,
        .spread = NAN,
        .exclusive = NAN,
        .min = NAN,
        .max = NAN,
        .summed = NAN,
        .thread_min = NAN,
        .thread_max = NAN,
    };
    VEC_PUSH(&counts->events, event);
    return &counts->events.at[counts->events.len - 1];
}

struct result_region *result_add_region(struct result *result, const char *name, uint64_t calls)
{
    struct result_region region = {
        .name = text_copy(name),
        .calls = (double)calls,
        .elapsed_ns = NAN,
        .thread_ns = NAN,
        .calls_spread = NAN,
        .elapsed_spread = NAN,
        .thread_spread = NAN,
        .exclusive_ns = NAN,
        .min_ns = NAN,
        .max_ns = NAN,
        .threads = NAN,
        .thread_min_ns = NAN,
        .thread_max_ns = NAN,
        .mean_end_ns = NAN,
        .cpu = -1,
        .counts.of_region = true,
    };
    VEC_PUSH(&result->regions, region);
    return &result->regions.at[result->regions.len - 1];
}

struct result_metric *result_add_metric(struct result_counts *counts, const char *name,
                                        const char *unit, double value)
{
    VEC_PUSH(&counts->metrics, {.name = text_copy(name), .unit = text_copy(unit), .value = value});
    return &counts->metrics.at[counts->metrics.len - 1];
}

void result_clear_metrics(struct result_counts *counts)
{
    VEC_EACH(metric, &counts->metrics) {
        free(metric->name);
        free(metric->unit);
        free(metric->beside);
        free(metric->parent);
        free(metric->formula);
        free(metric->advice);
        free(metric->locate);
    }
    VEC_FREE(&counts->metrics);
}

void result_counts_free(struct result_counts *counts)
{
    VEC_EACH(event, &counts->events) {
        free(event->name);
        free(event->unit);
    }
    VEC_FREE(&counts->events);
    result_clear_metrics(counts);
}

void result_clear_parts(struct result *result)
{
    VEC_EACH(part, &result->parts) {
        free(part->name);
        result_counts_free(&part->counts);
    }
    VEC_FREE(&result->parts);
}

void result_free(struct result *result)
{
    VEC_EACH(word, &result->command)
        free(*word);
    result_clear_parts(result);
    VEC_EACH(region, &result->regions) {
        free(region->name);
        free(region->thread);
        result_counts_free(&region->counts);
    }
    VEC_FREE(&result->command);
    VEC_FREE(&result->regions);
    result_counts_free(&result->counts);
    notes_free(&result->notes);
    free(result->host);
    *result = result_empty();
}

enum topology_level result_part_level(enum part_kind kind)
{
    static const enum topology_level levels[] = {[PART_CORE] = TOPOLOGY_CORE,
                                                 [PART_DIE] = TOPOLOGY_DIE,
                                                 [PART_SOCKET] = TOPOLOGY_SOCKET,
                                                 [PART_NODE] = TOPOLOGY_NODE};
    return levels[kind];
}

const char *result_part_kind_name(enum part_kind kind)
{
    static const char *const names[] = {
        [PART_THREAD] = "thread", [PART_CPU] = "cpu", [PART_CGROUP] = "cgroup",
        [PART_CORE] = "core",     [PART_DIE] = "die", [PART_SOCKET] = "socket",
        [PART_NODE] = "node"};
    return names[kind];
}

static int plain_letter(char letter)
{
    return letter == '-' || letter == '_' ? ' ' : tolower((unsigned char)letter);
}

/* What follows `start` in `name`, or NULL if it starts otherwise. */
static const char *after_name(const char *name, const char *start)
{
    for (; *start; name++, start++)
        if (plain_letter(*name) != plain_letter(*start))
            return NULL;
    return name;
}

bool result_same_name(const char *a, const char *b)
{
    const char *rest = after_name(a, b);
    return rest && !*rest;
}

bool result_is_user_only(const char *name, const char *written)
{
    const char *rest = after_name(name, written);
    return rest &&
           (text_equal(rest, ":u") || (text_equal(rest, "u") && text_ends_with(written, "/")));
}

const char *result_user_only_suffix(const struct result_event *event)
{
    if (!(event->reading.flags & TACHO_READING_USER_ONLY))
        return "";
    const char *mark = strrchr(event->name, '/') ?: strrchr(event->name, ':');
    bool has_modifiers = mark && !mark[1 + strspn(mark + 1, "ukhpPGHSDIWeb")];
    return has_modifiers ? "u" : ":u";
}

const struct result_event *result_find_event(const struct result_counts *counts, const char *name)
{
    VEC_EACH(event, &counts->events)
        if (result_same_name(event->name, name))
            return event;
    VEC_EACH(event, &counts->events)
        if (result_is_user_only(event->name, name))
            return event;
    return NULL;
}

const struct result_metric *result_find_metric(const struct result_counts *counts, const char *name)
{
    VEC_EACH(metric, &counts->metrics)
        if (result_same_name(metric->name, name))
            return metric;
    return NULL;
}

const struct result_region *result_find_region(const struct result *result, const char *name)
{
    VEC_EACH(region, &result->regions)
        if (!region->thread && text_equal(region->name, name))
            return region;
    return NULL;
}

const struct result_metric *result_metric_beside(const struct result_counts *counts,
                                                 const struct result_event *event)
{
    VEC_EACH(metric, &counts->metrics)
        if (metric->beside && text_equal(metric->beside, event->name))
            return metric;
    return NULL;
}

double result_event_counts(const struct result_event *event)
{
    bool known = reading_has_value(&event->reading);
    return known ? (double)event->reading.value + event->fraction : NAN;
}

double result_event_value(const struct result_event *event)
{
    return result_event_counts(event) * event->scale;
}

double result_event_share_running(const struct result_event *event)
{
    const struct tacho_reading *reading = &event->reading;
    if (reading->enabled_ns == 0)
        return reading->status == TACHO_COUNTED ? 1 : NAN;
    return (double)reading->running_ns / (double)reading->enabled_ns;
}

static struct result_event time_as_event(const char *name, double ns, double spread)
{
    return (struct result_event){
        .name = (char *)name,
        .unit = (char *)"ns",
        .scale = 1,
        .reading = {.value = (uint64_t)rint(fmin(ns, 0x1p63)), .status = TACHO_COUNTED},
        .spread = spread,
        .exclusive = NAN,
        .min = NAN,
        .max = NAN,
        .summed = NAN};
}

size_t result_region_times(const struct result_region *region,
                           struct result_event times[REGION_TIMES_MAX])
{
    size_t count = 0;
    if (isnan(region->thread_ns))
        return 0;
    if (!isnan(region->elapsed_ns))
        times[count++] = time_as_event("wall-time", region->elapsed_ns, region->elapsed_spread);
    if (!count || region->threads > 1)
        times[count++] = time_as_event("thread-time", region->thread_ns, region->thread_spread);
    struct result_event *sum = &times[count - 1];
    sum->exclusive = region->exclusive_ns;
    sum->min = region->min_ns;
    sum->max = region->max_ns;
    sum->thread_min = region->thread_min_ns;
    sum->thread_max = region->thread_max_ns;
    return count;
}

bool result_region_is_uncalled(const struct result_region *region)
{
    return region->calls == 0 && isnan(region->thread_ns);
}

double result_region_imbalance(const struct result_region *region)
{
    return region->thread_max_ns == 0
               ? 0
               : region->thread_max_ns * region->threads / region->thread_ns - 1;
}

enum result_span result_span(const struct result *result)
{
    return result->gated ? SPAN_GATED : result->self_measured ? SPAN_FROM_LOADING : SPAN_WHOLE;
}

double result_wall_ns(const struct result *result)
{
    return result->gated ? result->measured_ns : (double)result->elapsed_ns;
}
