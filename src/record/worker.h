/* The thread that takes batches from the queue, refines them and gives them to the sink. */
#pragma once

#include <pthread.h>

#include "perfdata/sink.h"
#include "record/cutter.h"
#include "record/queue.h"
#include "record/refiner.h"

struct worker {
    struct queue *queue;
    struct refiner *refiner;
    struct record_sink *sink;
    struct run *run; /* stopped if a write fails */
    const struct target_options *target;
    const struct window_options *windows;

    struct cutter *cutter; /* if there are windows; the caller frees it */
    bool is_full;          /* the file has reached --max-size */
    struct notes notes;
    pthread_t thread;
    bool run_began;
    sem_t go;

    pthread_mutex_t gate_moves_lock;
    struct bytes gate_moves; /* records, not yet taken */
};

/* Takes a worker with the first members set. It is held until worker_release(), which is for when
 * the events are on: then it can look at what is running already, and miss nothing in between. It
 * also commits the sink, which is slow if that removes a large file. */
int worker_start(struct worker *worker, struct tacho_error *error);
void worker_release(struct worker *worker);

/* Waits until it has done the last batch. All its members are then the caller's. */
void worker_join(struct worker *worker);
