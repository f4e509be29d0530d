/* Does one job at a time on another thread, which starts with the first. All zero is idle. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

struct background {
    void (*job)(void *context); /* NULL ends the thread */
    void *context;
    atomic_bool is_busy; /* any thread may look */
    bool has_thread, is_awaited;
    pthread_t thread;
    sem_t started, done;
};

/* Waits for the job before. If no thread can be had, does this one on the spot. */
void background_start(struct background *background, void (*job)(void *context), void *context);

/* After this, the caller may touch what the job did. */
void background_wait(struct background *background);

/* Waits, too. */
void background_free(struct background *background);
