#include "stat/merge/waits.h"

#include <math.h>

#include "base/text.h"
#include "support/memory.h"

/* Of the times of two regions over the ranks: beyond this, they rise together or mirror. */
#define STRONG_CORRELATION 0.7

void waits_add(struct waits *waits, const struct result *rank)
{
    VEC_EACH(region, &rank->regions) {
        if (region->thread || isnan(region->thread_ns))
            continue;
        uint32_t number = intern(&waits->names, region->name);
        if (number == waits->regions.len)
            VEC_PUSH(&waits->regions, {0});
        __auto_type times = &waits->regions.at[number].times;
        if (!times->len || times->at[times->len - 1].place != waits->ranks)
            VEC_PUSH(times,
                     {waits->ranks,
                      isnan(region->elapsed_ns) ? region->thread_ns : region->elapsed_ns,
                      region->calls, region->thread_ns / region->calls, region->mean_end_ns});
    }
    waits->ranks++;
}

static const char *name_of(const struct waits *waits, const struct timed_region *region)
{
    return interned_text(&waits->names, (uint32_t)(region - waits->regions.at));
}

static void sum_up(struct timed_region *region, size_t ranks)
{
    double sum = 0, squares = 0;
    region->min = region->times.len < ranks ? 0 : INFINITY;
    VEC_EACH(time, &region->times) {
        sum += time->ns;
        squares += time->ns * time->ns;
        region->min = fmin(region->min, time->ns);
        region->max = fmax(region->max, time->ns);
    }
    region->mean = sum / (double)ranks;
    region->variance = fmax(squares / (double)ranks - region->mean * region->mean, 0);
}

/* What marks a wait: ranks come to it at different times, and leave it together. If the hosts'
 * clocks are further apart than a call is long, no region looks so. */
static bool ends_together(const struct timed_region *region)
{
    const struct rank_time *first = region->times.at;
    double count = (double)region->times.len, ends = 0, end_squares = 0, calls = 0,
           call_squares = 0;
    VEC_EACH(time, &region->times) {
        if (time->calls != first->calls)
            return false;
        double end = time->mean_end_ns - first->mean_end_ns;
        double call = time->mean_call_ns - first->mean_call_ns;
        ends += end;
        end_squares += end * end;
        calls += call;
        call_squares += call * call;
    }
    return 4 * (end_squares - ends * ends / count) < call_squares - calls * calls / count;
}

/* `times` has those of `one`, for each rank. */
static double correlation(const struct waits *waits, const struct timed_region *one,
                          const double *times, const struct timed_region *other)
{
    double products = 0;
    VEC_EACH(time, &other->times)
        products += time->ns * times[time->place];
    double covariance = products / (double)waits->ranks - one->mean * other->mean;
    bool comparable = other->variance > one->variance / 64;
    return comparable ? covariance / sqrt(one->variance * other->variance) : 0;
}

static bool is_named_like_wait(const char *name)
{
    static const char *const words[] = {"wait", "barrier", "sync", "reduce", "idle", "mpi_"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

/* The last rank to arrive hardly waits. */
static bool is_brief_for_some(const struct timed_region *region)
{
    return region->min < region->max / 20;
}

/* Of two regions that mirror each other, by the strongest sign that tells them apart. */
static bool is_likelier_wait(const struct waits *waits, const struct timed_region *a,
                             const struct timed_region *b)
{
    if (a->times.len != b->times.len)
        return a->times.len > b->times.len;
    if (is_named_like_wait(name_of(waits, a)) != is_named_like_wait(name_of(waits, b)))
        return is_named_like_wait(name_of(waits, a));
    if (is_brief_for_some(a) != is_brief_for_some(b))
        return is_brief_for_some(a);
    return a > b; /* work comes before its wait */
}

/* Without help from the clocks. What one rank spends working, the others spend waiting, so the most
 * uneven region has a mirror image, and one of the two is a wait. */
static void mark_mirrored_waits(struct waits *waits)
{
    struct timed_region *uneven = waits->regions.at, *mirror = NULL;
    if (!uneven)
        return;
    VEC_EACH(region, &waits->regions)
        uneven = region->variance > uneven->variance ? region : uneven;
    double *times = allocate(waits->ranks, sizeof *times);
    VEC_EACH(time, &uneven->times)
        times[time->place] = time->ns;
    bool explained = uneven->is_wait;
    VEC_EACH(region, &waits->regions)
        if (correlation(waits, uneven, times, region) < -STRONG_CORRELATION) {
            explained |= region->is_wait;
            mirror = !mirror || region->variance > mirror->variance ? region : mirror;
        }
    if (mirror && !explained) {
        double side = is_likelier_wait(waits, uneven, mirror) ? 1 : -1;
        VEC_EACH(region, &waits->regions)
            region->is_wait |=
                side * correlation(waits, uneven, times, region) > STRONG_CORRELATION;
    }
    free(times);
}

static void mark_waits(struct waits *waits)
{
    VEC_EACH(region, &waits->regions) {
        sum_up(region, waits->ranks);
        const char *name = name_of(waits, region);
        region->is_wait = ends_together(region) || text_starts_with(name, "MPI_") ||
                          text_starts_with(name, "PMPI_");
    }
    mark_mirrored_waits(waits);
}

/* Of the ranks that wait at all. */
static struct holdup find_least_waiting(const struct waits *waits)
{
    double *waited = allocate(waits->ranks, sizeof *waited), sum = 0, count = 0;
    bool *takes_part = allocate(waits->ranks, sizeof *takes_part);
    VEC_EACH(region, &waits->regions)
        for (size_t i = 0; region->is_wait && i < region->times.len; i++) {
            waited[region->times.at[i].place] += region->times.at[i].ns;
            takes_part[region->times.at[i].place] = true;
        }
    struct holdup holdup = {0};
    for (size_t place = 0; place < waits->ranks; place++) {
        if (takes_part[place] && (count++ == 0 || waited[place] < waited[holdup.place]))
            holdup.place = place;
        sum += waited[place];
    }
    holdup.waited_ns = count > 0 ? sum / count - waited[holdup.place] : 0;
    free(waited);
    free(takes_part);
    return holdup;
}

static double time_of(const struct timed_region *region, size_t place)
{
    VEC_EACH(time, &region->times)
        if (time->place == place)
            return time->ns;
    return 0;
}

struct holdup waits_find_holdup(struct waits *waits)
{
    mark_waits(waits);
    struct holdup holdup = find_least_waiting(waits);
    const struct timed_region *wait = NULL, *work = NULL;
    double most_saved = 0, most_lost = holdup.waited_ns / 4, any_excess = 0;
    VEC_EACH(region, &waits->regions) {
        double excess = time_of(region, holdup.place) - region->mean;
        if (region->is_wait && -excess > most_saved) {
            most_saved = -excess;
            wait = region;
        } else if (!region->is_wait && excess > most_lost) {
            most_lost = excess;
            work = region;
        }
        any_excess = region->is_wait ? any_excess : fmax(any_excess, region->max - region->mean);
    }
    if (!wait || holdup.waited_ns < any_excess / 2) /* the waits that matter are in no region */
        return (struct holdup){0};
    holdup.wait = name_of(waits, wait);
    holdup.work = work ? name_of(waits, work) : NULL;
    holdup.own_ns = time_of(work ?: wait, holdup.place);
    return holdup;
}

bool waits_include(const struct waits *waits, const char *region)
{
    uint32_t number = region ? interner_find(&waits->names, region, strlen(region)) : NOT_INTERNED;
    return number != NOT_INTERNED && waits->regions.at[number].is_wait;
}

void waits_free(struct waits *waits)
{
    VEC_EACH(region, &waits->regions)
        VEC_FREE(&region->times);
    VEC_FREE(&waits->regions);
    interner_free(&waits->names);
}
