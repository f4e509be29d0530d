#include "stat/measure/call_sums.h"

#include <math.h>

#include "count/reading.h"
#include "run/probe/cost.h"
#include "support/memory.h"
#include "support/numbers.h"

struct call_sums *call_sums_new(size_t count, size_t width)
{
    struct call_sums *sums = allocate(count, sizeof *sums);
    for (size_t function = 0; function < count; function++) {
        sums[function].events = allocate(width, sizeof(struct call_sum));
        for (size_t i = 0; i < width; i++)
            sums[function].events[i] = (struct call_sum){.min = NAN, .max = NAN};
    }
    return sums;
}

void call_sums_free(struct call_sums *sums, size_t count)
{
    for (size_t function = 0; function < count; function++)
        free(sums[function].events);
    free(sums);
}

static void merge(struct call_sum *total, const struct call_sum *part)
{
    reading_add(&total->inclusive, &part->inclusive);
    total->exclusive += part->exclusive;
    total->min = fmin(total->min, part->min);
    total->max = fmax(total->max, part->max);
}

void call_sum_add(struct call_sum *sum, const struct tacho_reading *call, uint64_t nested)
{
    double value = reading_has_value(call) ? (double)call->value : NAN;
    merge(sum, &(struct call_sum){*call, call->value - MIN(nested, call->value), value, value});
}

void call_sums_merge(struct call_sums *total, const struct call_sums *part, size_t width)
{
    total->calls += part->calls;
    total->abandoned += part->abandoned;
    total->hidden += part->hidden;
    total->missed += part->missed;
    total->stops += part->stops;
    for (size_t i = 0; i < width; i++)
        merge(&total->events[i], &part->events[i]);
}

struct result_region *call_sums_report(const struct call_sums *sums, const char *name,
                                       const struct event_list *events, struct result *result)
{
    struct result_region *region = result_add_region(result, name, sums->calls);
    const struct call_sum *wall = &sums->events[events->events.len];
    region->elapsed_ns = sums->calls ? (double)wall->inclusive.value : NAN;
    VEC_EACH(event, &events->events) {
        const struct call_sum *sum =
            event->tool == TOOL_DURATION_TIME ? wall : &sums->events[event - events->events.at];
        struct result_event *shown =
            result_add_event(&region->counts, event->name, event->unit, sum->inclusive);
        shown->scale = event->scale;
        shown->exclusive = reading_has_value(&sum->inclusive) ? (double)sum->exclusive : NAN;
        shown->min = sum->min;
        shown->max = sum->max;
    }
    return region;
}

static void note_cost(const struct call_sums *sums, size_t width, const char *name,
                      struct notes *notes)
{
    const double share_that_matters = 0.02;
    double cost_ns = trap_cost_ns() * (double)sums->stops, cpu_ns = 0;
    for (size_t i = 0; i + 1 < width; i++)
        cpu_ns = MAX(cpu_ns, (double)sums->events[i].inclusive.enabled_ns);
    if (cpu_ns > 0 && cost_ns > share_that_matters * cpu_ns)
        notes_add_on(
            notes, NOTE_CAVEAT, "probe-cost", name,
            "The probes' own cost is %s or more a call of %s, %.0f%% of its CPU time. It is "
            "in times and kernel-mode counts; counts of user mode (:u) leave it out.",
            format_duration(cost_ns / (double)sums->calls).text, name,
            MIN(100, 100 * cost_ns / cpu_ns));
}

void call_sums_explain(const struct call_sums *sums, size_t width, const char *name,
                       struct notes *notes)
{
    if (sums->calls)
        note_cost(sums, width, name, notes);
    if (sums->abandoned)
        notes_add_on(notes, NOTE_INCOMPLETE, "abandoned-calls", name,
                     "%s of the calls of %s did not return, and are not counted: an exception, "
                     "longjmp, or the end of the thread or the run came first.",
                     format_count(sums->abandoned).text, name);
    if (sums->hidden)
        notes_add_on(
            notes, NOTE_INCOMPLETE, "hidden-calls", name,
            "%s more of the calls of %s came from deeper in the stack than one of those. They were "
            "taken for its recursion, and are not counted either.",
            format_count(sums->hidden).text, name);
    if (sums->missed)
        notes_add_on(
            notes, NOTE_INCOMPLETE, "missed-calls", name,
            "%s of the calls of %s are not counted: no hardware breakpoint was left to catch "
            "their return. Name fewer functions.",
            format_count(sums->missed).text, name);
    if (!sums->calls && !sums->abandoned && !sums->missed)
        notes_add_on(notes, NOTE_CAVEAT, "no-calls", name,
                     "No call of %s was seen while measuring.", name);
}
