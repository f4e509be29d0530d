/* Threads in regions, with known times and page faults: team SCENE [THREADS]. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tacho/tacho.h>
#include <unistd.h>

#include "instructions.h"

enum { PAGES = 4000, TOTAL_MS = 200, THREADS_MAX = 16 };

static size_t count = 4;
static pthread_barrier_t barrier;
static pthread_t threads[THREADS_MAX];

static void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    char *bytes =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(bytes, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)bytes)[i * page] = 1;
}

static void nap(size_t ms)
{
    usleep((useconds_t)ms * 1000);
}

static void meet(void)
{
    pthread_barrier_wait(&barrier);
}

/* The caller is thread 0. */
static void run_team(void *(*part)(void *))
{
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (size_t i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, part, (void *)i);
    part(NULL);
    for (size_t i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}

__attribute__((noinline)) void share_of_work(size_t ms);

__attribute__((noinline)) void share_of_work(size_t ms)
{
    TACHO_REGION(__func__);
    touch(PAGES / count);
    nap(ms);
}

/* Twice, with a pause between that belongs to no call. */
static void *together(void *index __attribute__((unused)))
{
    for (int round = 0; round < 2; round++) {
        meet();
        share_of_work(TOTAL_MS / count);
        meet();
        nap(50);
    }
    return NULL;
}

static void *in_turns(void *index)
{
    for (size_t turn = 0; turn < count; turn++) {
        if (turn == (size_t)index)
            share_of_work(20 * (turn + 1));
        meet();
    }
    return NULL;
}

static void *only_touch(void *index __attribute__((unused)))
{
    touch(PAGES / count);
    return NULL;
}

/* As in an OpenMP pool, the threads are there before the regions, and after. */
static void *pool(void *index)
{
    for (int loop = 0; loop < 3; loop++) {
        meet();
        if (!index && loop == 0)
            TACHO_REGION_BEGIN("own");
        if (!index && loop == 1)
            TACHO_PROCESS_REGION_BEGIN("all");
        meet();
        only_touch(index);
        meet();
        if (!index && loop == 0)
            TACHO_REGION_END("own");
        if (!index && loop == 1)
            TACHO_PROCESS_REGION_END("all");
    }
    return NULL;
}

static void *each_for_all(void *index)
{
    TACHO_PROCESS_REGION("all");
    meet();
    only_touch(index);
    meet();
    return NULL;
}

static void *gated(void *index)
{
    if (!index)
        tacho_process_region_begin("all");
    for (int loop = 0; loop < 3; loop++) {
        meet();
        if ((size_t)index == count - 1)
            (loop == 1 ? tacho_disable : tacho_enable)();
        meet();
        only_touch(index);
    }
    meet();
    if (!index)
        tacho_region_end("all");
    return NULL;
}

static void nested(void)
{
    TACHO_REGION("outer");
    touch(100);
    TACHO_PROCESS_REGION("all");
    run_team(only_touch);
    TACHO_REGION("inner");
    touch(200);
}

static void forked(void)
{
    TACHO_PROCESS_REGION("parent");
    if (fork() == 0) {
        tacho_process_region_begin("child");
        run_team(only_touch);
        tacho_region_end("child");
        _exit(0);
    }
    wait(NULL);
}

static void die_inside(void)
{
    if (fork() == 0) {
        tacho_region_begin("share_of_work");
        raise(SIGKILL);
    }
    wait(NULL);
}

/* Two rounds with a pause between, after another process has died in the region, and before. */
static void after_a_death(void)
{
    tacho_region_begin("start");
    tacho_region_end("start");
    die_inside();
    run_team(together);
}

static void before_a_death(void)
{
    run_team(together);
    die_inside();
}

/* Each thread runs the same number of instructions. */
static void *count_down(void *index __attribute__((unused)))
{
    run_instructions(1000000);
    return NULL;
}

static void *count_down_inside(void *index)
{
    meet();
    TACHO_REGION("each");
    meet();
    count_down(index);
    meet();
    return NULL;
}

static void loop_for_all(void)
{
    TACHO_PROCESS_REGION("all");
    run_team(count_down);
}

static void changing_names(void)
{
    for (size_t i = 0; i < 4; i++) {
        char name[16];
        snprintf(name, sizeof name, "name %zu", i % 2);
        TACHO_REGION(name);
        strcpy(name, "gone");
        touch(10 + i % 2);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void *(*part)(void *);
        void (*whole)(void);
    } scenes[] = {{"together", together, NULL},
                  {"turns", in_turns, NULL},
                  {"pool", pool, NULL},
                  {"each", each_for_all, NULL},
                  {"gated", gated, NULL},
                  {"nested", NULL, nested},
                  {"forked", NULL, forked},
                  {"names", NULL, changing_names},
                  {"loop", NULL, loop_for_all},
                  {"loops", count_down_inside, NULL},
                  {"after-death", NULL, after_a_death},
                  {"before-death", NULL, before_a_death}};
    count = argc > 2 ? strtoul(argv[2], NULL, 10) : count;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        if (scenes[i].part)
            run_team(scenes[i].part);
        else
            scenes[i].whole();
        return 0;
    }
    return 2;
}
