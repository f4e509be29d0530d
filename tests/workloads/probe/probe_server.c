/* Programs that would notice being held up. They know nothing of tacho.
 *
 *     probe_server echo     echoes its input, while two threads call work()
 *     probe_server wait MS  waits that long in epoll_wait, while children end every 20 ms; prints
 *                           the result and the milliseconds that it took
 *     probe_server alarm MS likewise, but a handler ends the wait, and leaves an ignored signal
 *     probe_server crowd N  has N threads, all alive at once, call work() 5 times each
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

void work(void);
void never_called(void);

static volatile int sink;
static pthread_barrier_t barrier;

__attribute__((noinline, used)) void work(void)
{
    sink++;
}

__attribute__((noinline, used)) void never_called(void)
{
    sink--;
}

static void *keep_working(void *unused)
{
    for (;; usleep(50))
        work();
    return unused;
}

static int echo(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_working, NULL);
    pthread_create(&thread, NULL, keep_working, NULL);
    for (char byte; read(0, &byte, 1) == 1;) {
        work();
        if (write(1, &byte, 1) < 0)
            return 1;
    }
    return 0;
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int wait_for(int ms)
{
    for (int delay = ms / 2; delay < ms; delay += 20)
        if (fork() == 0)
            _exit(usleep((useconds_t)delay * 1000));
    work();
    puts("waiting");
    fflush(stdout);
    long start = now_ms();
    int result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, ms);
    printf("%d %ld\n", result < 0 ? -errno : result, now_ms() - start);
    return 0;
}

static void on_alarm(int number)
{
    (void)number;
    raise(SIGURG); /* blocked until the handler has returned */
}

static void set_alarm(int ms)
{
    struct sigaction action = {.sa_handler = on_alarm};
    sigaddset(&action.sa_mask, SIGURG);
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {ms / 1000, ms % 1000 * 1000L}}, NULL);
}

static void *work_in_a_crowd(void *unused)
{
    for (int i = 0; i < 5; i++)
        work();
    pthread_barrier_wait(&barrier);
    return unused;
}

static int crowd(int count)
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work_in_a_crowd, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return echo();
    int number = (int)strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "alarm") == 0)
        set_alarm(number * 3 / 4);
    return strcmp(argv[1], "crowd") == 0 ? crowd(number) : wait_for(number);
}
