#include "support/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/macros.h"

enum { THREADS_MAX = 16 };

struct work {
    void (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *work_through(void *shared)
{
    struct work *work = shared;
    for (size_t i; (i = work->next++) < work->count;)
        work->job(work->context, i);
    return NULL;
}

size_t usable_cpus(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) ? THREADS_MAX : (size_t)CPU_COUNT(&usable);
}

void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context)
{
    size_t wanted = MIN(MIN(usable_cpus(), count), THREADS_MAX), started = 0;
    struct work work = {.job = job, .context = context, .count = count};
    pthread_t helpers[THREADS_MAX];
    while (started + 1 < wanted &&
           pthread_create(&helpers[started], NULL, work_through, &work) == 0)
        started++;
    work_through(&work);
    while (started)
        pthread_join(helpers[--started], NULL);
}
