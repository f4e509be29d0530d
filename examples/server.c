/* A server that stalls now and then, for a flight recorder to catch. Usage: server REQUESTS */
#include <stdlib.h>
#include <tacho/regions.h>
#include <unistd.h>

static __attribute__((noinline)) void answer(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

static __attribute__((noinline)) void rotate_log(void)
{
    if (usleep(150000) < 0)
        abort();
}

static __attribute__((noinline)) void serve(long number, long requests)
{
    TACHO_REGION("request");
    answer();
    if (number == requests / 2)
        rotate_log();
}

int main(int argc, char **argv)
{
    long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 500;
    for (long number = 0; number < requests; number++) {
        serve(number, requests);
        usleep(1000);
    }
    return 0;
}
