#include "stat/result/quantity.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "stat/result/shortfall.h"
#include "support/memory.h"

static void add_usage(struct quantities *all, const char *region, const char *name,
                      const char *unit, double value, double spread, const char *unknown)
{
    VEC_PUSH(&all->list, {QUANTITY_USAGE, region, name, unit, value, unknown, .spread = spread});
}

static const char *why_unknown(enum tacho_status status)
{
    return status == TACHO_UNSUPPORTED ? "cannot be counted on this machine"
           : status == TACHO_DENIED    ? "may not be counted by this user"
                                       : "was not counted";
}

static void add_counts(struct quantities *all, const char *region,
                       const struct result_counts *counts)
{
    VEC_EACH(event, &counts->events)
        VEC_PUSH(&all->list,
                 {QUANTITY_EVENT, region, event->name, event->unit, result_event_value(event),
                  why_unknown(event->reading.status), .spread = event->spread,
                  .is_shared = event->reading.flags & TACHO_READING_SHARED});
    VEC_EACH(metric, &counts->metrics)
        VEC_PUSH(&all->list, {QUANTITY_METRIC, region, metric->name, metric->unit, metric->value,
                              "could not be worked out", .spread = NAN});
}

static const char *why_no_time(const struct result *result, const char *otherwise)
{
    return result->never_opened ? "is not known, as the gate never opened" : otherwise;
}

/* The kernel's own account covers the command's whole life; only task-clock follows the gate. */
static void add_cpu_time(struct quantities *all, const struct result *result)
{
    const struct result_event *clock = result_find_event(&result->counts, "task-clock");
    double ns = result->gated ? NAN : result->user_ns + result->system_ns;
    double spread = result->cpu_spread;
    if (clock && isnan(ns + spread))
        spread = clock->spread;
    if (clock && isnan(ns))
        ns = result_event_value(clock);
    add_usage(all, NULL, "cpu-time", "ns", ns, spread,
              why_no_time(result, "is not known unless task-clock is counted"));
}

static void add_region_times(struct quantities *all, const struct result_region *region)
{
    if (isnan(region->thread_ns))
        return;
    add_usage(all, region->name, "wall-time", "ns", region->elapsed_ns, region->elapsed_spread,
              "was not saved for regions by an earlier tacho, which had only their sum over "
              "threads, thread-time. Save the result again");
    add_usage(all, region->name, "thread-time", "ns", region->thread_ns, region->thread_spread, "");
    all->list.at[all->list.len - 1].is_redundant = region->thread_ns == region->elapsed_ns;
}

struct quantities result_quantities(const struct result *result)
{
    struct quantities all = {0};
    add_usage(&all, NULL, "wall-time", "ns", result_wall_ns(result),
              result->gated ? result->measured_spread : result->elapsed_spread,
              why_no_time(result, "is not known when the program switches the gate by itself, "
                                  "unless --prctl=all is given"));
    add_cpu_time(&all, result);
    add_usage(&all, NULL, "peak-memory", "bytes", result->peak_bytes, result->peak_spread,
              "is known only for a command that tacho started, and only if all of its "
              "processes were waited for");
    add_counts(&all, NULL, &result->counts);
    VEC_EACH(region, &result->regions) {
        if (region->thread)
            continue;
        add_usage(&all, region->name, "calls", "", region->calls, region->calls_spread, "");
        add_region_times(&all, region);
        add_counts(&all, region->name, &region->counts);
    }
    VEC_EACH(quantity, &all.list) {
        quantity->shortfall = shortfall_of(result, quantity);
        quantity->lacks_kernel = lacks_kernel_mode(result, quantity);
        quantity->runs = (double)result->runs;
    }
    return all;
}

char *quantity_label(const struct quantity *quantity)
{
    return quantity->region ? text_format("%s:%s", quantity->region, quantity->name)
                            : text_copy(quantity->name);
}

const char *quantity_aside(const struct quantity *quantity)
{
    return text_equal(quantity->name, "peak-memory") ? " (largest process)" : "";
}

struct number_text quantity_format(double value, const char *unit)
{
    if (text_equal(unit, "ns"))
        return format_duration(value);
    if (text_equal(unit, "bytes"))
        return format_bytes(value);
    bool whole = value == rint(value) || fabs(value) >= 1000;
    struct number_text number = format_decimal(value, whole ? 0 : fabs(value) >= 10 ? 1 : 3);
    size_t used = strlen(number.text);
    if (*unit)
        snprintf(number.text + used, sizeof number.text - used, "%s%s",
                 text_equal(unit, "%") ? "" : " ", unit);
    return number;
}
