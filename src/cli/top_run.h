/* A run as `tacho top` shows it. The thread that starts the run serves its gate, maybe in real
 * time, so the showing is done on another. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "output/browser/browser.h"
#include "profile/live.h"
#include "run/target/run.h"

/* Starts as zeros, but for the first group of members and `hooks.interval_ns`. It may not move. */
struct top_run {
    struct browser_run hooks;  /* first, so that it leads back here */
    struct browser_setup view; /* less its profile and its run */
    struct live_profile live;
    struct screen *screen; /* NULL to print tables */
    struct run *run;
    const char *save_path;

    pthread_t thread;
    bool thread_runs;
    sem_t go;
    bool has_begun;
    atomic_bool must_leave;
    struct bytes paused_records; /* none unless it is paused */
    int output_error;
};

/* The thread waits for top_run_begin(). */
int top_run_start(struct top_run *top, struct tacho_error *error);
void top_run_begin(struct top_run *top);

/* Once the recorder has finished, or has failed to begin. Waits until the user leaves. */
void top_run_end(struct top_run *top);

/* Writes the recent samples to `save_path`, and says where they are. The caller frees that. */
int top_run_save(struct top_run *top, char **summary, struct tacho_error *error);

void top_run_free(struct top_run *top);
