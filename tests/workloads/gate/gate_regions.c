/* One thread touches 1,000, 300 and 1,000 pages inside one region. The other has measuring on for
 * the 300 only. */
#include <pthread.h>
#include <sys/prctl.h>
#include <tacho/tacho.h>

#include "pages.h"

static pthread_barrier_t barrier;

static void let_the_other_switch(void)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void *switch_for_the_other(void *unused)
{
    for (int turn = 0; turn < 3; turn++) {
        pthread_barrier_wait(&barrier);
        prctl(turn == 1 ? PR_TASK_PERF_EVENTS_ENABLE : PR_TASK_PERF_EVENTS_DISABLE);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, switch_for_the_other, NULL);
    tacho_region_begin("all");
    for (int turn = 0; turn < 3; turn++) {
        size_t count = turn == 1 ? 300 : 1000;
        let_the_other_switch();
        touch_pages(map_pages(count), count);
    }
    tacho_region_end("all");
    return pthread_join(thread, NULL);
}
