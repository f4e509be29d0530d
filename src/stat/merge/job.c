#include "stat/merge/job.h"

#include <math.h>

#include "base/text.h"
#include "count/reading.h"
#include "stat/metric/builtin.h"
#include "stat/metric/saved_formula.h"
#include "support/memory.h"

/* Ranks vary together, so their errors add up as their values do. */
static double spread_of_sum(double sum, double spread, double more, double its_spread)
{
    return sum == 0 ? its_spread : (sum * spread + more * its_spread) / (sum + more);
}

/* What is unknown on one rank stays so. */
static void take_longer(double *ns, double *spread, double other_ns, double other_spread)
{
    if (other_ns > *ns || isnan(other_ns)) {
        *ns = other_ns;
        *spread = other_spread;
    }
}

/* The ranks on one host all count its packages, so that is taken from the one that saw most. */
static double unseen_part(struct job *job, const char *host, const char *region, size_t event,
                          double counts)
{
    char *key = text_format("%zu %zu %s %s", event, strlen(host), host, region);
    uint32_t place = intern(&job->shared, key);
    free(key);
    if (place == job->most_shared.len)
        VEC_PUSH(&job->most_shared, 0);
    double more = fmax(counts - job->most_shared.at[place], 0);
    job->most_shared.at[place] += more;
    return more;
}

static void add_counts_of_event(struct result_event *sum, const struct result_event *part,
                                double counts)
{
    struct tacho_reading *total = &sum->reading, own = part->reading;
    double share = counts > 0 ? counts / result_event_counts(part) : 0;
    sum->spread = spread_of_sum(result_event_counts(sum), sum->spread, counts, part->spread);
    if (share < 1) {
        own.value = (uint64_t)rint(counts);
        own.raw = (uint64_t)((double)own.raw * share);
    }
    total->value = saturating_add(total->value, own.value);
    total->raw = saturating_add(total->raw, own.raw);
    total->enabled_ns = saturating_add(total->enabled_ns, own.enabled_ns);
    total->running_ns = saturating_add(total->running_ns, own.running_ns);
    total->status = own.status == TACHO_SCALED ? TACHO_SCALED : total->status;
    total->flags |= own.flags;
    sum->fraction += share < 1 ? 0 : part->fraction;
    sum->exclusive += part->exclusive * share;
    sum->min = fmin(sum->min, part->min);
    sum->max = fmax(sum->max, part->max);
}

/* The ranks count the same events in the same order, unless their machines differ. */
static const struct result_event *same_event(const struct result_counts *counts, size_t place,
                                             const char *name)
{
    if (place < counts->events.len && text_equal(counts->events.at[place].name, name))
        return &counts->events.at[place];
    VEC_EACH(event, &counts->events)
        if (text_equal(event->name, name))
            return event;
    return NULL;
}

static void add_counts(struct job *job, struct result_counts *sums,
                       const struct result_counts *counts, const char *host, const char *region)
{
    for (size_t i = 0; i < sums->events.len; i++) {
        struct result_event *sum = &sums->events.at[i];
        const struct result_event *part = same_event(counts, i, sum->name);
        if (!reading_has_value(&sum->reading))
            continue;
        if (!part || !reading_has_value(&part->reading) || part->scale != sum->scale) {
            bool says_why = part && !reading_has_value(&part->reading);
            sum->reading = (struct tacho_reading){.status = says_why ? part->reading.status
                                                                     : TACHO_NOT_COUNTED};
            sum->exclusive = sum->min = sum->max = sum->spread = NAN;
            continue;
        }
        double more = result_event_counts(part);
        if (text_equal(sum->name, DURATION_INPUT))
            more = unseen_part(job, "", region, i, more);
        else if (part->reading.flags & TACHO_READING_SHARED && host)
            more = unseen_part(job, host, region, i, more);
        add_counts_of_event(sum, part, more);
    }
}

static void start_counts(struct result_counts *sums, const struct result_counts *like)
{
    VEC_EACH(event, &like->events) {
        struct result_event *sum = result_add_event(
            sums, event->name, event->unit, (struct tacho_reading){.status = TACHO_COUNTED});
        sum->scale = event->scale;
        sum->exclusive = 0;
    }
}

static void start_job(struct job *job, const struct result *first)
{
    struct result *sum = &job->result;
    *sum = result_empty();
    VEC_EACH(word, &first->command)
        VEC_PUSH(&sum->command, text_copy(*word));
    sum->runs = first->runs;
    sum->elapsed_spread = first->elapsed_spread;
    sum->measured_ns = sum->user_ns = sum->system_ns = sum->peak_bytes = 0;
    start_counts(&sum->counts, &first->counts);
    VEC_EACH(metric, &first->counts.metrics) {
        if (metric->beside)
            continue;
        struct result_metric *own =
            result_add_metric(&sum->counts, metric->name, metric->unit, NAN);
        own->parent = metric->parent ? text_copy(metric->parent) : NULL;
        own->formula = metric->formula ? text_copy(metric->formula) : NULL;
    }
}

static void add_run(struct result *sum, const struct result *rank)
{
    sum->exit_status = sum->exit_status ?: rank->exit_status;
    sum->runs = MIN(sum->runs, rank->runs);
    sum->cut_short |= rank->cut_short;
    sum->self_measured |= rank->self_measured;
    sum->gated |= rank->gated;
    sum->never_opened |= rank->never_opened;
    if (rank->elapsed_ns > sum->elapsed_ns) {
        sum->elapsed_ns = rank->elapsed_ns;
        sum->elapsed_spread = rank->elapsed_spread;
    }
    take_longer(&sum->measured_ns, &sum->measured_spread, rank->measured_ns, rank->measured_spread);
    take_longer(&sum->peak_bytes, &sum->peak_spread, rank->peak_bytes, rank->peak_spread);
    sum->cpu_spread = spread_of_sum(sum->user_ns + sum->system_ns, sum->cpu_spread,
                                    rank->user_ns + rank->system_ns, rank->cpu_spread);
    sum->user_ns += rank->user_ns;
    sum->system_ns += rank->system_ns;
}

static struct result_region *region_like(struct job *job, const struct result_region *like)
{
    uint32_t place = intern(&job->regions, like->name);
    if (place == job->result.regions.len) {
        struct result_region *sum = result_add_region(&job->result, like->name, 0);
        sum->elapsed_ns = sum->thread_ns = sum->exclusive_ns = sum->threads = 0;
        start_counts(&sum->counts, &like->counts);
    }
    return &job->result.regions.at[place];
}

static void add_region(struct job *job, const struct result_region *part, const char *host)
{
    struct result_region *sum = region_like(job, part);
    sum->calls_spread =
        spread_of_sum(sum->calls, sum->calls_spread, part->calls, part->calls_spread);
    sum->calls += part->calls;
    take_longer(&sum->elapsed_ns, &sum->elapsed_spread, part->elapsed_ns, part->elapsed_spread);
    sum->thread_spread =
        spread_of_sum(sum->thread_ns, sum->thread_spread, part->thread_ns, part->thread_spread);
    sum->thread_ns += part->thread_ns;
    sum->exclusive_ns += part->exclusive_ns;
    sum->min_ns = fmin(sum->min_ns, part->min_ns);
    sum->max_ns = fmax(sum->max_ns, part->max_ns);
    sum->threads += part->threads;
    bool has_team = !isnan(part->thread_max_ns);
    sum->thread_min_ns = fmin(sum->thread_min_ns, has_team ? part->thread_min_ns : part->thread_ns);
    sum->thread_max_ns = fmax(sum->thread_max_ns, has_team ? part->thread_max_ns : part->thread_ns);
    sum->whole_process |= part->whole_process;
    sum->others_ran |= part->others_ran;
    char *region = text_format("in %s", part->name);
    add_counts(job, &sum->counts, &part->counts, host, region);
    free(region);
}

void job_add(struct job *job, const struct result *rank)
{
    if (!job->ranks++)
        start_job(job, rank);
    add_run(&job->result, rank);
    add_counts(job, &job->result.counts, &rank->counts, rank->host, "");
    VEC_EACH(region, &rank->regions)
        if (!region->thread && !result_region_is_uncalled(region))
            add_region(job, region, rank->host);
}

/* The formulas go by the places of the events. */
static bool have_same_events(const struct result_counts *a, const struct result_counts *b)
{
    bool same = a->events.len == b->events.len;
    for (size_t i = 0; same && i < a->events.len; i++)
        same = text_equal(a->events.at[i].name, b->events.at[i].name);
    return same;
}

static void work_out(struct result *sum, struct result_metric *metric)
{
    struct formula formula;
    bool known = metric->formula &&
                 formula_parse(&formula, metric->formula, &(struct formula_scope){0}, NULL) == 0;
    metric->value = known ? saved_formula_value(&formula, &sum->counts, result_wall_ns(sum)) : NAN;
    VEC_EACH(region, &sum->regions) {
        double value = known && have_same_events(&region->counts, &sum->counts)
                           ? saved_formula_value(&formula, &region->counts, region->elapsed_ns)
                           : NAN;
        result_add_metric(&region->counts, metric->name, metric->unit, value)->parent =
            metric->parent ? text_copy(metric->parent) : NULL;
    }
    if (known)
        formula_free(&formula);
}

void job_finish(struct job *job)
{
    struct result *sum = &job->result;
    VEC_EACH(metric, &sum->counts.metrics)
        work_out(sum, metric);
    builtin_add_beside_events(&sum->counts, result_wall_ns(sum));
    VEC_EACH(region, &sum->regions) {
        builtin_add_beside_events(&region->counts, region->elapsed_ns);
        if (!(region->threads > 1))
            region->thread_min_ns = region->thread_max_ns = NAN;
    }
}

void job_free(struct job *job)
{
    result_free(&job->result);
    interner_free(&job->regions);
    interner_free(&job->shared);
    VEC_FREE(&job->most_shared);
}
