#include "high_level.h"

#include <errno.h>
#include <search.h>
#include <time.h>

#include "counting.h"

enum { ROOM_SIZE = 1 << 16 };

static enum { UNDECIDED, UNDER_TACHO, ALONE, SWITCHED_OFF } mode;
static int failure; /* of starting, once switched off */
static struct hl_events events;
static struct hl_thread *threads;
static pthread_key_t at_thread_exit;
static THREAD_LOCAL struct hl_thread *own;

static void stop_counting(void *data)
{
    struct hl_thread *thread = data;
    for (int i = 0; i < COMPONENTS; i++)
        set_clear(&thread->sets[i]);
    thread->is_counting = false;
    thread->innermost = NULL;
}

static void write_output(void)
{
    library_lock();
    struct hl_thread *all = threads;
    library_unlock();
    hl_output_write(&events, all);
}

/* The parent writes what it has counted, and the child starts with nothing. */
void high_level_after_fork(void)
{
    static struct hl_thread *of_parent;
    of_parent = threads ?: of_parent;
    threads = own = NULL;
}

static void decide(void)
{
    int result = PAPI_library_init(VERSION_BUILT_FOR);
    if (result == VERSION_BUILT_FOR)
        result = PAPI_thread_init(pthread_self);
    if (result == PAPI_OK && tacho_regions_are_measured()) {
        __atomic_store_n(&mode, UNDER_TACHO, __ATOMIC_RELEASE);
        return;
    }
    failure = result ?: hl_events_choose(&events);
    bool counts = failure == PAPI_OK && events.count;
    if (counts) {
        hl_output_prepare();
        pthread_key_create(&at_thread_exit, stop_counting);
        atexit(write_output);
    }
    __atomic_store_n(&mode, counts ? ALONE : SWITCHED_OFF, __ATOMIC_RELEASE);
}

static int find_mode(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!__atomic_load_n(&mode, __ATOMIC_ACQUIRE))
        pthread_once(&once, decide);
    return (int)mode;
}

static size_t value_count(void)
{
    return VALUE_FIRST_EVENT + events.count;
}

static int start_counting(void)
{
    if (!own) {
        if (!(own = calloc(1, sizeof *own + value_count() * sizeof *own->now)))
            return fail(PAPI_ENOMEM);
        library_lock();
        struct hl_thread **end = &threads;
        while (*end)
            end = &(*end)->next;
        *end = own;
        library_unlock();
        pthread_setspecific(at_thread_exit, own);
    }
    int result = hl_events_open(&events, own->sets);
    for (int i = 0; result == PAPI_OK && i < COMPONENTS; i++)
        result = own->sets[i].event_count ? set_start(&own->sets[i]) : PAPI_OK;
    if (!(own->is_counting = result == PAPI_OK))
        stop_counting(own);
    return result;
}

static int read_events(const struct hl_thread *thread, long long *values)
{
    int result = PAPI_OK;
    values += VALUE_FIRST_EVENT;
    for (const struct event_set *set = thread->sets; set < thread->sets + COMPONENTS; set++) {
        result = result ?: set->event_count ? set_read(set, values) : PAPI_OK;
        values += set->event_count;
    }
    return result;
}

static void read_clocks(long long *values)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    values[VALUE_NANOSECONDS] = now.tv_sec * 1000000000LL + now.tv_nsec;
    values[VALUE_CYCLES] = PAPI_get_real_cyc();
}

/* NULL without memory. */
static struct hl_call *new_call(struct hl_thread *thread)
{
    size_t size = sizeof(struct hl_call) + value_count() * sizeof(long long);
    if (thread->room_left < size) {
        thread->room = calloc(1, ROOM_SIZE);
        thread->room_left = thread->room ? ROOM_SIZE : 0;
    }
    if (!thread->room)
        return NULL;
    thread->room_left -= size;
    thread->room += size;
    return (struct hl_call *)(thread->room - size);
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* One copy serves all the calls of a region. NULL without memory. */
static const char *keep_name(struct hl_thread *thread, const char *name)
{
    const char **known = tfind(name, &thread->names, compare_names);
    char *copy = known ? NULL : strdup(name);
    if (copy && !(known = tsearch(copy, &thread->names, compare_names)))
        free(copy);
    return known ? *known : NULL;
}

static int begin(struct hl_thread *thread, const char *name)
{
    struct hl_call *call = new_call(thread);
    if (!call || !(call->name = keep_name(thread, name)))
        return fail(PAPI_ENOMEM);
    call->id = thread->last ? thread->last->id + 1 : 0;
    call->parent = thread->innermost;
    pthread_mutex_lock(&thread->lock);
    *(thread->last ? &thread->last->next : &thread->first) = call;
    thread->innermost = thread->last = call;
    pthread_mutex_unlock(&thread->lock);
    read_clocks(call->values);
    return read_events(thread, call->values);
}

/* Reads into thread->now what the innermost call has counted, which must be of that region. */
static int read_innermost(struct hl_thread *thread, const char *name)
{
    const struct hl_call *call = thread ? thread->innermost : NULL;
    int result = call ? read_events(thread, thread->now) : PAPI_OK;
    if (!call || strcmp(call->name, name) != 0)
        return fail_because(PAPI_EINVAL, "'%.100s' is not this thread's innermost region", name);
    read_clocks(thread->now);
    for (size_t i = 0; i < value_count(); i++)
        if (i < VALUE_FIRST_EVENT || !events.at[i - VALUE_FIRST_EVENT].is_instant)
            thread->now[i] -= call->values[i];
    return result;
}

int PAPI_hl_region_begin(const char *region)
{
    if (!region)
        return fail(PAPI_EINVAL);
    switch (find_mode()) {
    case UNDER_TACHO:
        tacho_region_begin(region);
        return PAPI_OK;
    case ALONE:
        return (own && own->is_counting ? PAPI_OK : start_counting()) ?: begin(own, region);
    default:
        return failure;
    }
}

int PAPI_hl_region_end(const char *region)
{
    if (!region)
        return fail(PAPI_EINVAL);
    if (find_mode() == UNDER_TACHO)
        tacho_region_end(region);
    if (mode != ALONE)
        return failure;
    int result = read_innermost(own, region);
    if (result == PAPI_EINVAL)
        return result;
    struct hl_call *call = own->innermost;
    pthread_mutex_lock(&own->lock);
    memcpy(call->values, own->now, value_count() * sizeof *own->now);
    call->has_ended = result == PAPI_OK;
    own->innermost = call->parent;
    pthread_mutex_unlock(&own->lock);
    return result;
}

int PAPI_hl_read(const char *region)
{
    if (!region)
        return fail(PAPI_EINVAL);
    if (find_mode() != ALONE)
        return failure;
    int result = read_innermost(own, region);
    if (result != PAPI_OK)
        return result;
    struct hl_call *read = new_call(own), *call = own->innermost;
    if (!read)
        return fail(PAPI_ENOMEM);
    memcpy(read->values, own->now, value_count() * sizeof *own->now);
    /* A ring, so that the latest leads to the first. No writer looks at a call that is open. */
    read->next = call->reads ? call->reads->next : read;
    if (call->reads)
        call->reads->next = read;
    call->reads = read;
    return PAPI_OK;
}

int PAPI_hl_stop(void)
{
    if (mode == UNDER_TACHO)
        return tacho_regions_pause() == -EBUSY ? fail_because(PAPI_EISRUN, "a region is open")
                                               : PAPI_OK;
    if (!own || !own->is_counting)
        return fail(PAPI_ENOEVNT);
    stop_counting(own);
    return PAPI_OK;
}
