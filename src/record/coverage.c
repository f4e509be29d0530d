#include "record/coverage.h"

#include "base/clock.h"
#include "count/reading.h"
#include "record/quality.h"

/* Time without samples can fall into the next window by as much as one step. */
enum { STEPS_PER_WINDOW = 20 };
#define SHORTEST_STEP_NS (10 * NS_PER_MS)
#define UNTIMED_STEP_NS (100 * NS_PER_MS)

/* Both totals are of the same moment, however far the samples lag behind the clock. */
struct point {
    uint64_t time_ns, cpu_ns, samples;
};

struct coverage {
    const struct run *run;
    const struct window_options *windows;
    uint64_t interval_ns, step_ns, samples;
    VEC(struct point) points; /* never empty */
    size_t settled;           /* so many have their `samples` */
    struct point start;       /* no window reaches back before it */
};

struct coverage *coverage_new(const struct sampler *sampler, const struct sample_options *options,
                              const struct run *run)
{
    const struct sampled_event *event = &sampler->request.events.at[0];
    const struct window_options *windows = &options->windows;
    if (!has_windows(windows) || options->function_count || sampler->follows_waits ||
        !encoding_is_clock(&event->encoding) || !quality_expects_all_time(event) ||
        !run_knows_cpu_ns(run))
        return NULL;
    uint64_t window_ns = windows->last_ns ?: windows->every_ns;
    struct coverage *coverage = NEW(struct coverage);
    *coverage = (struct coverage){run, windows, .interval_ns = sampled_event_interval_ns(event)};
    coverage->step_ns =
        window_ns ? MAX(window_ns / STEPS_PER_WINDOW, SHORTEST_STEP_NS) : UNTIMED_STEP_NS;
    VEC_PUSH(&coverage->points, {0});
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (coverage)
        VEC_FREE(&coverage->points);
    free(coverage);
}

void coverage_look_now(struct coverage *coverage)
{
    uint64_t cpu_ns = run_cpu_ns(coverage->run);
    VEC_PUSH(&coverage->points, {clock_now_ns(), .cpu_ns = cpu_ns});
}

static uint64_t due_ns(const struct coverage *coverage)
{
    return coverage->points.at[coverage->points.len - 1].time_ns + coverage->step_ns;
}

uint64_t coverage_look(struct coverage *coverage)
{
    if (clock_now_ns() >= due_ns(coverage))
        coverage_look_now(coverage);
    return due_ns(coverage);
}

static void settle(struct coverage *coverage, uint64_t time_ns)
{
    while (coverage->settled < coverage->points.len &&
           coverage->points.at[coverage->settled].time_ns <= time_ns)
        coverage->points.at[coverage->settled++].samples = coverage->samples;
}

void coverage_count(struct coverage *coverage, uint64_t time_ns)
{
    settle(coverage, time_ns);
    coverage->samples++;
}

static size_t last_until(const struct coverage *coverage, uint64_t time_ns)
{
    size_t last = 0;
    while (last + 1 < coverage->points.len && coverage->points.at[last + 1].time_ns <= time_ns)
        last++;
    return last;
}

void coverage_pass(struct coverage *coverage, uint64_t time_ns)
{
    settle(coverage, time_ns);
    size_t old = last_until(coverage, saturating_subtract(time_ns, coverage->windows->last_ns));
    coverage->points.len -= old;
    coverage->settled -= old;
    memmove(coverage->points.at, coverage->points.at + old,
            coverage->points.len * sizeof(struct point));
}

struct extra_unsampled coverage_cut(struct coverage *coverage, uint64_t time_ns)
{
    const struct window_options *windows = coverage->windows;
    settle(coverage, time_ns);
    struct point from = coverage->start, to = coverage->points.at[last_until(coverage, time_ns)];
    if (windows->last_ns) {
        size_t first = last_until(coverage, saturating_subtract(time_ns, windows->last_ns));
        if (coverage->points.at[first].time_ns > from.time_ns)
            from = coverage->points.at[first];
    }
    if (windows->rotates || windows->overwrites)
        coverage->start = to;
    uint64_t missing_ns = quality_shortfall_ns(saturating_subtract(to.cpu_ns, from.cpu_ns),
                                               (to.samples - from.samples) * coverage->interval_ns,
                                               coverage->interval_ns);
    return (struct extra_unsampled){
        .samples = missing_ns / coverage->interval_ns,
        .period = missing_ns,
        .so_far_ns = saturating_subtract(to.cpu_ns, to.samples * coverage->interval_ns),
    };
}
