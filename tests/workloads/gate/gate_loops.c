/* gate_loops [thread|child]: two equal loops, with measuring switched on for the first and off for
 * the second. */
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned long first_count, second_count;

__attribute__((noinline)) static void first_loop(void)
{
    while (first_count < 100000000)
        first_count++;
}

__attribute__((noinline)) static void second_loop(void)
{
    while (second_count < 100000000)
        second_count++;
}

static void *run_both(void *unused)
{
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    first_loop();
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    second_loop();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (strcmp(argv[argc - 1], "thread") == 0)
        return pthread_create(&thread, NULL, run_both, NULL) || pthread_join(thread, NULL);
    if (strcmp(argv[argc - 1], "child") == 0 && fork() != 0)
        return wait(NULL) < 0;
    run_both(NULL);
    return 0;
}
