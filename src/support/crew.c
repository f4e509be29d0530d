#include "support/crew.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/memory.h"

struct crew {
    size_t size;
    const char *name;
    VEC(pthread_t) helpers;
    sem_t called, done;
    atomic_bool is_dismissed;

    /* These two hold while any job is unfinished. */
    void (*job)(void *context, size_t index);
    void *context;
    atomic_size_t unclaimed, unfinished;
};

struct crew *crew_new(size_t size, const char *name)
{
    struct crew *crew = NEW(struct crew);
    crew->size = size;
    crew->name = name;
    sem_init(&crew->called, 0, 0);
    sem_init(&crew->done, 0, 0);
    return crew;
}

static void take_jobs(struct crew *crew)
{
    for (size_t left = crew->unclaimed; left;) {
        if (!atomic_compare_exchange_weak(&crew->unclaimed, &left, left - 1))
            continue;
        crew->job(crew->context, left - 1);
        if (--crew->unfinished == 0)
            sem_post(&crew->done);
        left = crew->unclaimed;
    }
}

static void *helper_main(void *context)
{
    struct crew *crew = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&crew->called)) == 0 && !crew->is_dismissed)
        take_jobs(crew);
    return NULL;
}

static void call_helpers(struct crew *crew, size_t wanted)
{
    pthread_t thread;
    while (crew->helpers.len < wanted && pthread_create(&thread, NULL, helper_main, crew) == 0) {
        pthread_setname_np(thread, crew->name);
        VEC_PUSH(&crew->helpers, thread);
    }
    int unanswered = 0;
    sem_getvalue(&crew->called, &unanswered);
    for (size_t i = (size_t)unanswered; i < MIN(wanted, crew->helpers.len); i++)
        sem_post(&crew->called);
}

void crew_run(struct crew *crew, size_t count, void (*job)(void *context, size_t index),
              void *context)
{
    if (!count)
        return;
    crew->job = job;
    crew->context = context;
    crew->unfinished = count;
    crew->unclaimed = count;
    call_helpers(crew, MIN(count, crew->size) - 1);
    take_jobs(crew);
    TEMP_FAILURE_RETRY(sem_wait(&crew->done));
}

void crew_free(struct crew *crew)
{
    crew->is_dismissed = true;
    for (size_t i = 0; i < crew->helpers.len; i++)
        sem_post(&crew->called);
    VEC_EACH(helper, &crew->helpers)
        pthread_join(*helper, NULL);
    VEC_FREE(&crew->helpers);
    sem_destroy(&crew->called);
    sem_destroy(&crew->done);
    free(crew);
}
