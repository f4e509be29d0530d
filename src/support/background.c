#include "support/background.h"

#include <errno.h>
#include <unistd.h>

static void *serve(void *shared)
{
    struct background *background = shared;
    while (TEMP_FAILURE_RETRY(sem_wait(&background->started)) == 0 && background->job) {
        background->job(background->context);
        background->is_busy = false;
        sem_post(&background->done);
    }
    return NULL;
}

void background_start(struct background *background, void (*job)(void *context), void *context)
{
    background_wait(background);
    if (!background->has_thread) {
        sem_init(&background->started, 0, 0);
        sem_init(&background->done, 0, 0);
        background->has_thread = pthread_create(&background->thread, NULL, serve, background) == 0;
    }
    if (!background->has_thread) {
        job(context);
        return;
    }
    background->job = job;
    background->context = context;
    background->is_busy = background->is_awaited = true;
    sem_post(&background->started);
}

void background_wait(struct background *background)
{
    if (background->is_awaited)
        TEMP_FAILURE_RETRY(sem_wait(&background->done));
    background->is_awaited = false;
}

void background_free(struct background *background)
{
    if (!background->has_thread)
        return;
    background_wait(background);
    background->job = NULL;
    sem_post(&background->started);
    pthread_join(background->thread, NULL);
    sem_destroy(&background->started);
    sem_destroy(&background->done);
    *background = (struct background){0};
}
