/* PAPI's high-level regions. Where tacho measures, they are its regions and nothing else. Alone,
 * every call of a region is kept, since PAPI's files list them one by one. */
#pragma once

#include <pthread.h>

#include "event_set.h"

enum { VALUE_CYCLES, VALUE_NANOSECONDS, VALUE_FIRST_EVENT };

/* What PAPI_EVENTS asks for and this machine can count, by component. */
struct hl_events {
    struct hl_event {
        int code, component;
        bool is_instant; /* its value is shown, and not the difference */
    } * at;
    size_t count;
};

/* A call of a region, or a PAPI_hl_read() in one. */
struct hl_call {
    const char *name;
    struct hl_call *next;   /* on the thread; or of a read, the next read */
    struct hl_call *parent; /* or NULL */
    struct hl_call *reads;  /* the latest, in a ring */
    int id;
    bool has_ended;
    long long values[]; /* until it ends, those at its beginning */
};

struct hl_thread {
    struct hl_thread *next;
    pthread_mutex_t lock; /* against the writer, if the program exits while the thread runs */
    struct hl_call *first, *last, *innermost;
    void *names;
    char *room; /* for calls */
    size_t room_left;
    bool is_counting;
    struct event_set sets[COMPONENTS];
    long long now[];
};

/* Reads the environment, and chooses the events. */
int hl_events_choose(struct hl_events *events);
int hl_events_open(const struct hl_events *events, struct event_set sets_of_thread[COMPONENTS]);

/* Fixes the folder, and moves an earlier run's out of the way. */
void hl_output_prepare(void);
void hl_output_write(const struct hl_events *events, struct hl_thread *threads);

void high_level_after_fork(void);
