#include "stat/measure/mean.h"

#include <math.h>

#include "base/text.h"
#include "support/memory.h"
#include "support/note_merger.h"

/* Welford's running sum of squares. The mean comes from the sum, so that a whole one is exact. */
struct average {
    double count, sum, mean, squares;
};

static void average_add(struct average *average, double value)
{
    double from_old = value - average->mean;
    average->sum += value;
    average->mean = average->sum / ++average->count;
    average->squares += from_old * (value - average->mean);
}

/* The standard error of the mean, as a share of it. */
static double average_spread(const struct average *average)
{
    if (average->count < 2)
        return NAN;
    double error = sqrt(average->squares / (average->count - 1) / average->count);
    return average->mean == 0 ? 0 : error / average->mean;
}

static uint64_t rounded(const struct average *average)
{
    return average->mean < 0x1p64 ? (uint64_t)rint(average->mean) : UINT64_MAX;
}

static double or_else(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

/* Where a run has no counts, the region was not called in it, and so cost nothing. */
static void add_mean_event(struct result_counts *mean, const struct result_event *like,
                           size_t index, const struct result_counts *const *runs, size_t count)
{
    struct result_event *event = result_add_event(mean, like->name, like->unit, like->reading);
    struct average value = {0}, raw = {0}, enabled = {0}, running = {0}, exclusive = {0};
    struct average summed = {0}, thread_min = {0}, thread_max = {0};
    const struct result_event nothing = {
        .scale = 1, .reading.status = TACHO_COUNTED, .min = NAN, .max = NAN, .summed = NAN};
    struct average first_type[COUNT_OF(like->reading.reserved)] = {0};
    event->is_from_pattern = like->is_from_pattern;
    event->scale = like->scale;
    for (size_t run = 0; run < count; run++) {
        const struct result_event *one = runs[run] ? &runs[run]->events.at[index] : &nothing;
        average_add(&value, (double)one->reading.value);
        average_add(&raw, (double)one->reading.raw);
        average_add(&enabled, (double)one->reading.enabled_ns);
        average_add(&running, (double)one->reading.running_ns);
        average_add(&exclusive, one->exclusive);
        double own = (double)one->reading.value; /* of a run with one thread */
        average_add(&summed, or_else(one->summed, own));
        average_add(&thread_min, or_else(one->thread_min, own));
        average_add(&thread_max, or_else(one->thread_max, own));
        for (size_t i = 0; i < COUNT_OF(first_type); i++) {
            average_add(&first_type[i], (double)one->reading.reserved[i]);
            event->reading.reserved[i] = rounded(&first_type[i]);
        }
        event->min = fmin(event->min, one->min);
        event->max = fmax(event->max, one->max);
        if (!isnan(result_event_value(event)) && one->reading.status != TACHO_COUNTED)
            event->reading.status = one->reading.status;
    }
    event->reading.value = rounded(&value);
    event->fraction = remainder(value.mean, 1);
    event->reading.raw = rounded(&raw);
    event->reading.enabled_ns = rounded(&enabled);
    event->reading.running_ns = rounded(&running);
    event->exclusive = exclusive.mean;
    event->summed = summed.mean != value.mean ? summed.mean : NAN;
    if (thread_min.mean != value.mean) {
        event->thread_min = thread_min.mean;
        event->thread_max = thread_max.mean;
    }
    event->spread = isnan(result_event_value(event)) ? NAN : average_spread(&value);
}

static struct result_counts mean_counts(const struct result_counts *like,
                                        const struct result_counts *const *runs, size_t count)
{
    struct result_counts mean = {.of_region = like->of_region};
    for (size_t i = 0; i < like->events.len; i++)
        add_mean_event(&mean, &like->events.at[i], i, runs, count);
    return mean;
}

/* `runs` has NULL where the region was not called. */
static void take_mean_threads(struct result_region *mean, const struct result_region *const *runs,
                              size_t count)
{
    struct average sum = {0}, exclusive = {0}, threads = {0}, least = {0}, most = {0};
    for (size_t run = 0; run < count; run++) {
        const struct result_region *one = runs[run];
        average_add(&sum, one ? one->thread_ns : 0);
        average_add(&exclusive, one ? one->exclusive_ns : 0);
        average_add(&least, one ? or_else(one->thread_min_ns, one->thread_ns) : 0);
        average_add(&most, one ? or_else(one->thread_max_ns, one->thread_ns) : 0);
        if (!one)
            continue;
        average_add(&threads, one->threads);
        mean->min_ns = fmin(mean->min_ns, one->min_ns);
        mean->max_ns = fmax(mean->max_ns, one->max_ns);
        mean->whole_process |= one->whole_process;
        mean->others_ran |= one->others_ran;
    }
    mean->thread_ns = sum.mean;
    mean->thread_spread = average_spread(&sum);
    mean->exclusive_ns = exclusive.mean;
    mean->threads = threads.mean;
    if (mean->threads > 1) {
        mean->thread_min_ns = least.mean;
        mean->thread_max_ns = most.mean;
    }
}

static void add_mean_region(struct result *mean, const struct result_region *like,
                            const struct result *runs, size_t count)
{
    const struct result_counts **counts = allocate(count, sizeof(void *));
    const struct result_region **regions = allocate(count, sizeof(void *));
    struct average calls = {0}, elapsed = {0};
    for (size_t run = 0; run < count && like->calls == 0;
         run++) /* a function is listed regardless */
        like = result_find_region(&runs[run], like->name) ?: like;
    for (size_t run = 0; run < count; run++) {
        const struct result_region *one = result_find_region(&runs[run], like->name);
        if (one && one->calls == 0 && like->calls > 0)
            one = NULL;
        regions[run] = one;
        counts[run] =
            one && one->counts.events.len == like->counts.events.len ? &one->counts : NULL;
        average_add(&calls, one ? one->calls : 0);
        average_add(&elapsed, one ? one->elapsed_ns : 0);
    }
    struct result_region *region = result_add_region(mean, like->name, 0);
    region->calls = calls.mean;
    region->calls_spread = average_spread(&calls);
    region->elapsed_ns = elapsed.mean;
    region->elapsed_spread = average_spread(&elapsed);
    take_mean_threads(region, regions, count);
    region->counts = mean_counts(&like->counts, counts, count);
    free(regions);
    free(counts);
}

static void add_mean_counts(struct result *mean, const struct result *runs, size_t count)
{
    const struct result_counts **counts = allocate(count, sizeof(void *));
    for (size_t run = 0; run < count; run++)
        counts[run] = &runs[run].counts;
    mean->counts = mean_counts(counts[0], counts, count);
    for (size_t i = 0; i < runs[0].parts.len && runs[0].parts.at[i].kind != PART_THREAD; i++) {
        const struct result_part *like = &runs[0].parts.at[i];
        for (size_t run = 0; run < count; run++)
            counts[run] = i < runs[run].parts.len ? &runs[run].parts.at[i].counts : NULL;
        VEC_PUSH(&mean->parts, {like->kind, text_copy(like->name),
                                mean_counts(&like->counts, counts, count), like->cpus});
    }
    free(counts);
}

static void add_mean_times(struct result *mean, const struct result *runs, size_t count)
{
    struct average elapsed = {0}, measured = {0}, user = {0}, system = {0}, cpu = {0}, peak = {0};
    for (const struct result *run = runs; run < runs + count; run++) {
        average_add(&elapsed, (double)run->elapsed_ns);
        average_add(&measured, run->measured_ns);
        average_add(&user, run->user_ns);
        average_add(&system, run->system_ns);
        average_add(&cpu, run->user_ns + run->system_ns);
        average_add(&peak, run->peak_bytes);
    }
    mean->elapsed_ns = rounded(&elapsed);
    mean->elapsed_spread = average_spread(&elapsed);
    mean->measured_ns = measured.mean;
    mean->measured_spread = average_spread(&measured);
    mean->user_ns = user.mean;
    mean->system_ns = system.mean;
    mean->cpu_spread = average_spread(&cpu);
    mean->peak_bytes = peak.mean;
    mean->peak_spread = average_spread(&peak);
}

static void add_notes(struct result *mean, const struct result *runs, size_t count)
{
    struct note_merger merger = {0};
    for (size_t run = 0; run < count; run++)
        note_merger_add(&merger, &runs[run].notes, run + 1);
    note_merger_tell(&merger, "run", NULL, &mean->notes);
    note_merger_free(&merger);
}

struct result result_mean(const struct result *runs, size_t count)
{
    struct result mean = result_empty();
    mean.runs = count;
    VEC_EACH(word, &runs[0].command)
        VEC_PUSH(&mean.command, text_copy(*word));
    add_mean_times(&mean, runs, count);
    add_mean_counts(&mean, runs, count);
    add_notes(&mean, runs, count);
    size_t failed = 0;
    for (const struct result *run = runs; run < runs + count; run++) {
        mean.cut_short |= run->cut_short;
        mean.gated |= run->gated;
        mean.never_opened |= run->never_opened;
        failed += run->exit_status != 0;
        mean.exit_status = mean.exit_status ? mean.exit_status : run->exit_status;
        VEC_EACH(region, &run->regions)
            if (!region->thread && !result_find_region(&mean, region->name))
                add_mean_region(&mean, region, runs, count);
    }
    if (failed)
        notes_add(&mean.notes, NOTE_CAVEAT, "failed-runs",
                  "The command failed in %zu of the %zu runs.", failed, count);
    return mean;
}
