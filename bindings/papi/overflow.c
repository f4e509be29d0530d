#include "overflow.h"

#include <alloca.h>

#include "counting.h"
#include "opening.h"

enum {
    VECTOR_BITS = 64,
    WHOLE_SCALE_BITS = 17, /* a scale of 2^17 gives each address a bucket */
    CATCH_ALL_SCALE = 2,   /* with no offset: one bucket, for what the other histograms miss */
};

static uint16_t random_bits(void)
{
    static THREAD_LOCAL uint32_t state;
    state = state * 1664525 + 1013904223;
    return (uint16_t)(state >> 16);
}

static void add_to_bucket(void *bucket, size_t size, int flags, uint64_t periods)
{
    uint64_t count = 0, most = UINT64_MAX >> (64 - 8 * size);
    memcpy(&count, bucket, size);
    if (flags & PAPI_PROFIL_RANDOM && random_bits() <= UINT16_MAX / 4)
        return;
    if (flags & PAPI_PROFIL_COMPRESS && random_bits() < count)
        return;
    count = periods > most - count ? most : count + periods;
    memcpy(bucket, &count, size);
}

/* To the histogram that starts nearest below the address, among those that reach it. */
static void add_sample(const struct trigger *trigger, uintptr_t address, uint64_t periods)
{
    size_t size = trigger->flags & PAPI_PROFIL_BUCKET_64   ? 8
                  : trigger->flags & PAPI_PROFIL_BUCKET_32 ? 4
                                                           : 2;
    char *bucket = NULL;
    uintptr_t nearest = 0;
    for (int i = 0; i < trigger->histogram_count; i++) {
        const PAPI_sprofil_t *histogram = &trigger->histograms[i];
        uintptr_t start = (uintptr_t)histogram->pr_off;
        unsigned __int128 index =
            !start && histogram->pr_scale == CATCH_ALL_SCALE
                ? 0
                : (unsigned __int128)(address - start) * histogram->pr_scale >> WHOLE_SCALE_BITS;
        if (address >= start && start >= nearest && index < histogram->pr_size / size) {
            nearest = start;
            bucket = (char *)histogram->pr_base + (size_t)index * size;
        }
    }
    if (bucket)
        add_to_bucket(bucket, size, trigger->flags, periods);
}

/* The handler may stop the set, change it or destroy it. False if it has done the last two. */
static bool set_off(int handle, size_t event, const struct tacho_overflow *overflow,
                    uint64_t periods)
{
    const struct tacho_counters *counters = set_of(handle)->counters;
    struct trigger trigger = set_of(handle)->events[event].trigger;
    if (trigger.histograms)
        add_sample(&trigger, (uintptr_t)overflow->address, periods);
    for (; trigger.handler && periods; periods--) {
        trigger.handler(handle, overflow->address, (long long)(1ULL << event), overflow->context);
        if (!set_of(handle) || set_of(handle)->counters != counters)
            return false;
        if (!set_of(handle)->is_running)
            break;
    }
    return true;
}

static void poll_events(struct event_set *set, const struct tacho_overflow *overflow)
{
    long long *values = alloca(set->event_count * sizeof *values);
    if (set_read(set, values) != PAPI_OK)
        return;
    for (size_t i = 0; i < set->event_count; i++) {
        struct set_event *event = &set->events[i];
        long long due = event_is_polled(event)
                            ? values[i] / event->trigger.threshold - event->thresholds_told
                            : 0;
        if (due <= 0)
            continue;
        event->thresholds_told += due;
        if (!set_off(set->handle, i, overflow, (uint64_t)due))
            return;
    }
}

void set_overflowed(const struct tacho_overflow *overflow, void *data)
{
    struct event_set *set = data;
    bool polls = false;
    for (size_t i = 0; set->is_running && i < set->event_count; i++) {
        const struct set_event *event = &set->events[i];
        polls |= event_is_polled(event);
        if (event->trigger.threshold && !event_is_polled(event) &&
            event->counters[0] == overflow->event &&
            !set_off(set->handle, i, overflow, overflow->periods))
            return;
    }
    if (polls && set->is_running)
        poll_events(set, overflow);
}

/* Takes the trigger's histograms, whatever the outcome. */
static int arm(struct event_set *set, int code, struct trigger trigger)
{
    struct set_event *event = set_find_event(set, code);
    int result = PAPI_OK;
    if (set->settings.component == NO_COMPONENT)
        result = fail(PAPI_ENOCMP);
    else if (!event)
        result = fail_because(PAPI_ENOEVNT, "the set does not have that event");
    else if (trigger.threshold < 0 || (!trigger.threshold && !event->trigger.threshold))
        result = fail(PAPI_EINVAL);
    else if (event - set->events >= VECTOR_BITS)
        result = fail_because(PAPI_ECOUNT, "only the first %d events can overflow", VECTOR_BITS);
    if (result == PAPI_OK) {
        struct trigger before = event->trigger;
        set_close(set);
        event->trigger = trigger.threshold ? trigger : (struct trigger){0};
        if ((result = set_open(set)) == PAPI_OK)
            trigger = before;
        else
            event->trigger = before;
    }
    free(trigger.histograms);
    return result;
}

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    struct event_set *set;
    int result = set_to_change(handle, &set);
    if (result != PAPI_OK)
        return result;
    if (threshold && !handler)
        return fail_because(PAPI_EINVAL, "there is no handler");
    return arm(set, code,
               (struct trigger){.threshold = threshold, .flags = flags, .handler = handler});
}

int PAPI_sprofil(PAPI_sprofil_t *histograms, int count, int handle, int code, int threshold,
                 int flags)
{
    const int known = PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS |
                      PAPI_PROFIL_BUCKETS | PAPI_PROFIL_FORCE_SW;
    struct event_set *set;
    int result = set_to_change(handle, &set);
    if (result != PAPI_OK || !threshold)
        return result ?: arm(set, code, (struct trigger){0});
    if (flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR))
        return fail_because(PAPI_ENOSUPP, "only the Itanium had event address registers");
    if (flags & ~known || __builtin_popcount(flags & PAPI_PROFIL_BUCKETS) > 1 || !histograms ||
        count <= 0)
        return fail(PAPI_EINVAL);
    for (int i = 0; i < count; i++)
        if (!histograms[i].pr_base || !histograms[i].pr_scale ||
            histograms[i].pr_scale > 1U << WHOLE_SCALE_BITS)
            return fail_because(PAPI_EINVAL, "a histogram needs a buffer, and a scale up to 2^17");
    struct trigger trigger = {.threshold = threshold,
                              .flags = flags,
                              .histograms = calloc((size_t)count, sizeof *histograms),
                              .histogram_count = count};
    if (!trigger.histograms)
        return fail(PAPI_ENOMEM);
    memcpy(trigger.histograms, histograms, (size_t)count * sizeof *histograms);
    return arm(set, code, trigger);
}

int PAPI_profil(void *buffer, unsigned size, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags)
{
    PAPI_sprofil_t histogram = {buffer, size, offset, scale};
    return PAPI_sprofil(&histogram, 1, handle, code, threshold, flags);
}

/* A bit of the vector is the place of an event in its set. */
int PAPI_get_overflow_event_index(int handle, long long vector, int *array, int *number)
{
    const struct event_set *set = set_of(handle);
    if (!vector || !array || !number || *number < 1)
        return fail(PAPI_EINVAL);
    if (!set)
        return fail(PAPI_ENOEVST);
    if (!set->event_count)
        return fail(PAPI_EINVAL);
    int found = 0;
    for (int i = 0; i < VECTOR_BITS && i < (int)set->event_count && found < *number; i++)
        if ((unsigned long long)vector >> i & 1)
            array[found++] = i;
    *number = found;
    return PAPI_OK;
}
