/* Stands before the refiner, and cuts the run into windows: by time, by size, on request and after
 * a slow call of a region. A cut has a time, and all that happened by then is on its earlier side.
 * Each window gets the names of its own code, and its own part of every wait. */
#pragma once

#include "perfdata/sink.h"
#include "record/queue.h"
#include "record/refiner.h"

struct cutter_setup {
    const struct window_options *options;
    struct refiner *refiner;
    struct queue *queue;
    struct record_sink *sink;
    struct run *run;

    /* Gives the sink what the refiner has made, with its names. */
    void (*write_out)(void *context);
    void *context;
};

struct cutter;

/* From now on it takes the run's requests for snapshots. */
struct cutter *cutter_new(const struct cutter_setup *setup);
void cutter_free(struct cutter *cutter);

/* The next two are for the worker's thread, once the run has begun. */

/* In place of refiner_take(). */
void cutter_take(struct cutter *cutter, const struct bytes *records);

/* Between batches: makes the cuts that are due, and returns when to call it again. */
uint64_t cutter_keep_time(struct cutter *cutter, bool was_last_batch);

/* Ends the last window, once the refiner has finished. It adds to the notes on the whole run. */
void cutter_finish(struct cutter *cutter, struct notes *notes);
