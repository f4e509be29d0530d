#include "counting.h"

#include <alloca.h>

#include "opening.h"

/* On the stack, since an overflow's handler may read in the middle of a read. */
#define READINGS_OF(set) \
    ((struct tacho_reading *)alloca((set)->counter_count * sizeof(struct tacho_reading)))

/* The handle, plus 1, that the thread is counting with in each component; or 0. */
static THREAD_LOCAL int started[COMPONENTS];

/* False if there is no telling: it waited for a counter in vain. */
static __attribute__((noinline)) bool estimate(const struct tacho_reading *from,
                                               const struct tacho_reading *to, long long *count)
{
    struct tacho_reading between = tacho_reading_between(from, to);
    *count = (long long)between.value;
    return between.status != TACHO_NOT_COUNTED || !between.enabled_ns;
}

static __attribute__((noinline)) int work_out(const struct event_set *set,
                                              const struct tacho_reading *now, long long *values)
{
    bool is_known = true;
    for (size_t i = 0; i < set->event_count; i++) {
        const struct set_event *event = &set->events[i];
        long long sum = event->carried;
        for (size_t term = 0; term < event->formula.term_count; term++) {
            size_t counter = event->counters[term];
            long long count = (long long)(now[counter].raw - set->baseline[counter].raw);
            if (now[counter].status != TACHO_COUNTED)
                is_known &= estimate(&set->baseline[counter], &now[counter], &count);
            sum += count * event->formula.terms[term].factor;
        }
        values[i] = sum;
    }
    /* PAPI gives 0 for a multiplexed event whose turn has not come, and programs count on that. */
    if (is_known || set->settings.multiplexes)
        return PAPI_OK;
    return fail_because(PAPI_ECLOST, "others held the counters all that time");
}

static inline __attribute__((always_inline)) int take(const struct event_set *set,
                                                      struct tacho_reading *now, long long *values)
{
    int result = tacho_counters_read(set->counters, now, set->counter_count);
    if (result < 0)
        return fail_with_errno(result);
    size_t i = 0;
    if (likely(set->is_plain))
        for (; i < set->event_count && likely(now[i].status == TACHO_COUNTED); i++)
            values[i] = (long long)(now[i].raw - set->baseline[i].raw);
    return likely(i == set->event_count) ? PAPI_OK : work_out(set, now, values);
}

int set_read(const struct event_set *set, long long *values)
{
    return take(set, READINGS_OF(set), values);
}

/* NULL stands for zeros. */
static void carry(struct event_set *set, const long long *values)
{
    set->is_plain = !values;
    for (size_t i = 0; i < set->event_count; i++) {
        struct set_event *event = &set->events[i];
        event->carried = values ? values[i] : 0;
        event->thresholds_told = 0;
        set->is_plain &= event->formula.term_count == 1 && event->formula.terms->factor == 1 &&
                         event->counters[0] == i;
    }
}

/* Reads the values, and makes that moment the baseline. */
static int take_and_rebase(struct event_set *set, long long *values)
{
    if (!set->is_running) {
        for (size_t i = 0; i < set->event_count; i++)
            values[i] = set->events[i].carried;
        return PAPI_OK;
    }
    struct tacho_reading *now = READINGS_OF(set);
    int result = take(set, now, values);
    if (result != PAPI_ESYS)
        memcpy(set->baseline, now, set->counter_count * sizeof *now);
    return result;
}

/* The last stop's reading is no baseline: the program's prctl calls enable stopped counters too. */
int set_start(struct event_set *set)
{
    int result = set->counters && set->opener == this_thread ? PAPI_OK : set_open(set);
    if (result != PAPI_OK)
        return result;
    carry(set, NULL);
    set->is_running = true;
    result = tacho_counters_start(set->counters)
                 ?: tacho_counters_read(set->counters, set->baseline, set->counter_count);
    if (result == 0)
        return PAPI_OK;
    set->is_running = false;
    return fail_with_errno(result);
}

static int find(int handle, struct event_set **set)
{
    if (!(*set = set_of(handle)))
        return fail(PAPI_ENOEVST);
    return (*set)->settings.component == NO_COMPONENT ? fail(PAPI_ENOCMP) : PAPI_OK;
}

static bool counts_its_starter(const struct event_set *set)
{
    return !set->settings.tid && set->settings.cpu == ANY_CPU;
}

int PAPI_start(int handle)
{
    struct event_set *set;
    int result = find(handle, &set);
    if (result != PAPI_OK)
        return result;
    if (set->is_running)
        return fail(PAPI_EISRUN);
    if (!set->event_count)
        return fail_because(PAPI_EINVAL, "the set has no events");
    if (counts_its_starter(set)) {
        int *last = &started[set->settings.component];
        const struct event_set *other = set_of(*last - 1);
        if (other && other->is_running && other->opener == this_thread &&
            other->settings.component == set->settings.component && counts_its_starter(other))
            return fail_because(PAPI_EISRUN, "this thread is counting set %d", other->handle);
        *last = handle + 1;
    }
    return set_start(set);
}

int PAPI_stop(int handle, long long *values)
{
    struct event_set *set;
    int result = find(handle, &set);
    if (result != PAPI_OK)
        return result;
    if (!set->is_running)
        return fail(PAPI_ENOTRUN);
    if (!set->may_run_on && (result = tacho_counters_stop(set->counters)) < 0)
        return fail_with_errno(result);
    values = values ?: alloca(set->event_count * sizeof *values);
    result = take_and_rebase(set, values);
    set->is_running = false;
    if (started[set->settings.component] == handle + 1)
        started[set->settings.component] = 0;
    if (result != PAPI_ESYS)
        carry(set, values);
    return result;
}

static __attribute__((noinline)) int read_stopped(int handle, long long *values)
{
    struct event_set *set;
    return find(handle, &set) ?: values ? take_and_rebase(set, values) : fail(PAPI_EINVAL);
}

int PAPI_read(int handle, long long *values)
{
    const struct event_set *set = set_of(handle);
    if (likely(set && set->is_running && values))
        return take(set, READINGS_OF(set), values);
    return read_stopped(handle, values);
}

int PAPI_read_ts(int handle, long long *values, long long *cycles)
{
    int result = cycles ? PAPI_read(handle, values) : fail(PAPI_EINVAL);
    if (result == PAPI_OK)
        *cycles = PAPI_get_real_cyc();
    return result;
}

/* Adds the values to `sums`, and goes on from `next`. Either may be NULL. */
static int restart(int handle, long long *sums, const long long *next)
{
    struct event_set *set;
    int result = find(handle, &set);
    if (result != PAPI_OK)
        return result;
    long long *values = alloca((set->event_count + 1) * sizeof *values);
    if ((result = take_and_rebase(set, values)) == PAPI_ESYS)
        return result;
    for (size_t i = 0; sums && i < set->event_count; i++)
        sums[i] += values[i];
    carry(set, next);
    return sums ? result : PAPI_OK;
}

int PAPI_accum(int handle, long long *values)
{
    return values || !set_of(handle) ? restart(handle, values, NULL) : fail(PAPI_EINVAL);
}

int PAPI_reset(int handle)
{
    return restart(handle, NULL, NULL);
}

int PAPI_write(int handle, long long *values)
{
    return values || !set_of(handle) ? restart(handle, NULL, values) : fail(PAPI_EINVAL);
}
