/* Makes known system calls. Usage: trace_calls MODE [COUNT] */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4 };

static long count = 1000;

static void ask_for_parent(long times)
{
    for (long i = 0; i < times; i++)
        syscall(SYS_getppid);
}

static __attribute__((noinline)) void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
    __asm__ volatile(""); /* so that it stays on the stack */
}

static void *work(void *number)
{
    ask_for_parent(count * (1 + (long)number));
    for (int i = 0; i < 10; i++) {
        syscall(SYS_openat, AT_FDCWD, "/no/such \"file\"\n", O_WRONLY | O_CLOEXEC, 0);
        syscall(SYS_openat, -1, "relative", O_RDONLY, 0);
    }
    return NULL;
}

static void *stay(void *unused)
{
    pause();
    return unused;
}

static void *replace_program(void *unused)
{
    execl("/bin/true", "true", NULL);
    return unused;
}

static void take_signal(int number)
{
    (void)number;
}

/* One more thread is still in a call when the process ends. */
static void in_threads(void)
{
    pthread_t threads[THREADS], idle;
    pthread_create(&idle, NULL, stay, NULL);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    signal(SIGUSR1, take_signal);
    raise(SIGUSR1);
    sleep_ms(50);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    count = argc > 2 ? strtol(argv[2], NULL, 10) : count;
    if (!strcmp(mode, "threads")) {
        in_threads();
    } else if (!strcmp(mode, "sleeps")) {
        for (int i = 0; i < 9; i++)
            sleep_ms(1);
        sleep_ms(200);
    } else if (!strcmp(mode, "gated")) {
        for (int i = 0; i < 3; i++) {
            ask_for_parent(count);
            prctl(PR_TASK_PERF_EVENTS_ENABLE);
            ask_for_parent(7);
            prctl(PR_TASK_PERF_EVENTS_DISABLE);
            sleep_ms(200);
        }
    } else if (!strcmp(mode, "exec")) {
        pthread_create(&(pthread_t){0}, NULL, replace_program, NULL);
        pause();
    } else {
        double start = now();
        ask_for_parent(count);
        printf("%f\n", now() - start);
    }
    return 0;
}
