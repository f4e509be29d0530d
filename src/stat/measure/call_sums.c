#include "stat/measure/call_sums.h"

#include <math.h>

#include "base/clock.h"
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
            sums[function].events[i] =
                (struct call_sum){.least = NAN, .most = NAN, .min = NAN, .max = NAN};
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
    merge(sum, &(struct call_sum){*call, call->raw - MIN(nested, call->raw), .min = value,
                                  .max = value});
    /* A thread's calls are scaled as one: by itself, a sliver of a turn would stand for a call. */
    if (sum->inclusive.status == TACHO_SCALED)
        sum->inclusive = tacho_reading_between(&(struct tacho_reading){0}, &sum->inclusive);
}

void call_sums_merge(struct call_sums *total, const struct call_sums *part, size_t width)
{
    total->calls += part->calls;
    total->abandoned += part->abandoned;
    total->hidden += part->hidden;
    total->missed += part->missed;
    total->uncounted += part->uncounted;
    total->stops += part->stops;
    total->once_ns += part->once_ns;
    total->ends_ns += part->ends_ns;
    for (size_t i = 0; i < width; i++)
        merge(&total->events[i], &part->events[i]);
}

void call_sums_add_thread(struct call_sums *total, const struct call_sums *part, size_t width)
{
    call_sums_merge(total, part, width);
    total->threads += part->calls > 0;
    for (size_t i = 0; i < width; i++) {
        const struct tacho_reading *own = &part->events[i].inclusive;
        double value = reading_has_value(own) ? (double)own->value : NAN;
        total->events[i].least = fmin(total->events[i].least, value);
        total->events[i].most = fmax(total->events[i].most, value);
    }
}

void call_sums_pack(const struct call_sums *sums, size_t width, struct bytes *out)
{
    put_bytes(out, sums, sizeof *sums);
    put_bytes(out, sums->events, width * sizeof *sums->events);
}

void call_sums_unpack(struct call_sums *sums, size_t width, struct cursor *in)
{
    struct call_sums part;
    take_into(in, &part, sizeof part);
    part.events = allocate(width, sizeof *part.events);
    take_into(in, part.events, width * sizeof *part.events);
    call_sums_merge(sums, &part, width);
    free(part.events);
}

static bool misses_calls(const struct call_sums *sums)
{
    return sums->unwatched || sums->missed || sums->hidden;
}

/* Calls that never had a counter are in the estimate of the sum, but not in the extremes or the raw
 * counts. So those follow the estimate. */
static void show_sum(const struct call_sum *sum, const struct call_sums *sums,
                     struct result_event *shown)
{
    uint64_t calls = sums->calls;
    const struct tacho_reading *all = &sum->inclusive;
    shown->reading = *all;
    if (!reading_has_value(all))
        return;
    shown->exclusive = all->raw ? (double)scale_count(all->value, sum->exclusive, all->raw) : 0;
    shown->min = fmin(sum->min, floor((double)all->value / (double)calls));
    shown->max = fmax(sum->max, ceil((double)all->value / (double)calls));
    if (sums->threads > 1) {
        shown->thread_min = sum->least;
        shown->thread_max = sum->most;
    }
}

static void show_times(const struct call_sums *sums, const struct call_sum *wall,
                       struct result_region *region)
{
    region->elapsed_ns = region->thread_ns = (double)wall->inclusive.value;
    region->exclusive_ns = (double)wall->exclusive;
    region->min_ns = wall->min;
    region->max_ns = wall->max;
    region->mean_end_ns = clock_to_time_of_day(sums->ends_ns / (double)sums->calls);
    region->threads = (double)MAX(sums->threads, 1);
    if (sums->threads > 1) {
        region->elapsed_ns = fmax(fmin((double)sums->once_ns, region->thread_ns), wall->most);
        region->thread_min_ns = wall->least;
        region->thread_max_ns = wall->most;
    }
}

static void show_time_once(const struct result_region *region, struct result_event *shown)
{
    if (!(region->elapsed_ns < region->thread_ns))
        return;
    shown->summed = region->thread_ns;
    shown->reading.value = shown->reading.raw = (uint64_t)region->elapsed_ns;
    shown->exclusive = rint(shown->exclusive * region->elapsed_ns / region->thread_ns);
}

struct result_region *call_sums_report(const struct call_sums *sums, const char *name,
                                       const struct event_list *events, struct result *result)
{
    struct result_region *region = result_add_region(result, name, sums->calls);
    const struct call_sum *wall = &sums->events[events->events.len];
    bool whole = !misses_calls(sums);
    if (!whole)
        region->calls = NAN;
    if (whole && sums->calls)
        show_times(sums, wall, region);
    VEC_EACH(event, &events->events) {
        bool is_wall = event->tool == TOOL_DURATION_TIME;
        struct result_event *shown =
            result_add_event(&region->counts, event->name, event->unit, (struct tacho_reading){0});
        shown->scale = event->scale;
        if (whole && (is_wall || !sums->uncounted))
            show_sum(is_wall ? wall : &sums->events[event - events->events.at], sums, shown);
        if (is_wall)
            show_time_once(region, shown);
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
    if (misses_calls(sums))
        notes_add_on(
            notes, NOTE_INCOMPLETE, "unseen-calls", name,
            "The calls of %s and their sums are unknown: %s were counted, and there may be more.",
            name, format_count(sums->calls).text);
    else if (!sums->calls && !sums->abandoned)
        notes_add_on(notes, NOTE_CAVEAT, "no-calls", name,
                     "No call of %s was seen while measuring.", name);
}
