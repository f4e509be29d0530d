/* Threads whose sleeps, lock waits and work are known. Each prints its name, its id, the length of
 * its life and its CPU time, in ns.
 *
 *     waiters mix MS      holder keeps a lock for MS asleep, then works; blocker waits for that
 * lock; napper sleeps for a millisecond at a time waiters crowd MS    two threads work for MS each,
 * on one CPU waiters stuck       stuck waits for a lock until a line comes on the standard input,
 * and idler for ever; the status is 1 if a call of either is interrupted
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t is_held;
static long length_ms;
static volatile int after_call; /* so that no call is a jump */

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static KEPT void work(long ms)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
         now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 100000; i++)
            after_call = i;
}

static KEPT void nap(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    after_call = 0;
}

static KEPT void take_the_lock(void)
{
    pthread_mutex_lock(&lock);
    after_call = 0;
}

static KEPT void release_the_lock(void)
{
    pthread_mutex_unlock(&lock);
    after_call = 0;
}

static KEPT void holder(void)
{
    take_the_lock();
    pthread_barrier_wait(&is_held);
    nap(length_ms);
    release_the_lock();
    work(length_ms / 2);
    after_call = 0;
}

static KEPT void blocker(void)
{
    pthread_barrier_wait(&is_held);
    take_the_lock();
    release_the_lock();
    nap(length_ms / 2);
    after_call = 0;
}

static KEPT void napper(void)
{
    for (long i = 0; i < length_ms; i++)
        nap(1);
}

static KEPT void worker(void)
{
    work(length_ms);
    after_call = 0;
}

/* Its frame can be found only by the frame pointer, which the C library's call does not save. */
static KEPT void wait_in_a_frame(int poll)
{
    char unused[200];
    after_call = (int)(uintptr_t)__builtin_frame_address(0) + snprintf(unused, sizeof unused, "a");
    if (epoll_wait(poll, &(struct epoll_event){0}, 1, -1) < 0)
        _exit(1);
    after_call = 0;
}

static KEPT void idler(void)
{
    wait_in_a_frame(epoll_create1(0));
    after_call = 0;
}

static KEPT void stuck(void)
{
    take_the_lock();
    after_call = 0;
}

struct role {
    const char *name;
    void (*play)(void);
    int64_t born;
    pthread_t thread;
};

static void *thread_main(void *context)
{
    struct role *role = context;
    pthread_setname_np(pthread_self(), role->name);
    role->play();
    printf("%s %d %lld %lld\n", role->name, gettid(),
           (long long)(now(CLOCK_MONOTONIC) - role->born), (long long)now(CLOCK_THREAD_CPUTIME_ID));
    return NULL;
}

static void start(struct role *role)
{
    role->born = now(CLOCK_MONOTONIC);
    pthread_create(&role->thread, NULL, thread_main, role);
}

static int play_all(struct role *roles, int count)
{
    for (int i = 0; i < count; i++)
        start(&roles[i]);
    for (int i = 0; i < count; i++)
        pthread_join(roles[i].thread, NULL);
    return 0;
}

static int be_stuck(void)
{
    static struct role roles[] = {{"stuck", .play = stuck}, {"idler", .play = idler}};
    take_the_lock();
    start(&roles[0]);
    start(&roles[1]);
    getchar();
    release_the_lock();
    pthread_join(roles[0].thread, NULL);
    fflush(stdout);
    getchar();
    return 0;
}

int main(int argc, char **argv)
{
    length_ms = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    pthread_barrier_init(&is_held, NULL, 2);
    if (argc > 2 && strcmp(argv[1], "mix") == 0)
        return play_all((struct role[]){{"holder", .play = holder},
                                        {"blocker", .play = blocker},
                                        {"napper", .play = napper}},
                        3);
    if (argc < 3)
        return be_stuck();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return play_all((struct role[]){{"first", .play = worker}, {"second", .play = worker}}, 2);
}
