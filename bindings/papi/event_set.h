/* An event set: its events, whom they count, and the counter set of libtacho that does it. */
#pragma once

#include "errors.h"
#include "presets.h"
#include "threads.h"

enum { SETS_MAX = 1 << 16, NO_COMPONENT = -1 };

struct set_settings {
    int component; /* NO_COMPONENT until the first event, or until it is assigned */
    int domain, granularity;
    int tid; /* 0 unless attached */
    int cpu; /* ANY_CPU unless attached */
    bool inherits, multiplexes;
};

/* What happens each time that an event has counted `threshold`, unless that is 0. */
struct trigger {
    int threshold, flags;
    PAPI_overflow_handler_t handler;
    PAPI_sprofil_t *histograms; /* instead of a handler */
    int histogram_count;
};

struct set_event {
    long long carried; /* its value at the set's baseline */
    uint16_t counters[PAPI_MAX_INFO_TERMS];
    struct formula formula;
    int code;
    struct trigger trigger;
    long long thresholds_told; /* of a derived event, which is watched by a timer */
};

struct event_set {
    bool is_running;
    bool is_plain;   /* event i is counter i, and nothing is carried */
    bool may_run_on; /* when it is stopped, as its counters hold nothing and interrupt nobody */
    size_t event_count, counter_count;
    struct set_event *events;

    struct tacho_counters *counters; /* NULL from a change until they are next needed */
    struct tacho_reading *baseline;
    uint64_t opener; /* the thread */

    int handle;
    struct set_settings settings;
};

extern struct event_set *sets[SETS_MAX];

static inline struct event_set *set_of(int handle)
{
    return (unsigned)handle < SETS_MAX ? sets[handle] : NULL;
}

/* Fails unless the handle names a set that is stopped. */
int set_to_change(int handle, struct event_set **set);

/* NULL if it has no such event. */
struct set_event *set_find_event(struct event_set *set, int code);

/* These also serve sets that have no handle, which start as SET_EMPTY. */
#define SET_EMPTY                            \
    ((struct event_set){.handle = PAPI_NULL, \
                        .settings = {.component = NO_COMPONENT, .cpu = ANY_CPU}})
void set_assign(struct event_set *set, int component);
int set_add(struct event_set *set, int code);
void set_clear(struct event_set *set);

/* The set keeps its old settings if its events cannot be counted with the new. */
int set_change(struct event_set *set, struct set_settings settings);

/* Under the library's lock. */
void sets_close_own(void); /* those that are stopped, so that a thread leaves no descriptors */
void sets_destroy_all(void);
void sets_after_fork(void);
