/* Switches measuring 4,000 times under a hail of signals whose handler asks for no restart, and
 * prints how many of the calls failed. An argument gives the microseconds between signals. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>

static void tick(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    long us = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, us}, {0, us}}, NULL);
    int failures = 0;
    for (int i = 0; i < 2000; i++) {
        failures += prctl(PR_TASK_PERF_EVENTS_ENABLE) < 0;
        failures += prctl(PR_TASK_PERF_EVENTS_DISABLE) < 0;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%d\n", failures);
    return 0;
}
