/* usage: papi_costs init | read | start_stop | region | instructions [EVENT...]
 *
 * Prints the nanoseconds that a call of PAPI takes, or the instructions that a read takes. */
#include <string.h>
#include <time.h>

#include "must.h"

enum { BATCHES = 40, CALLS = 200 };

static int set;
static long long values[16];

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_once(void)
{
    MUST(PAPI_read(set, values));
}

static void start_and_stop(void)
{
    MUST(PAPI_start(set));
    MUST(PAPI_stop(set, values));
}

static void pass_region(void)
{
    MUST(PAPI_hl_region_begin("region"));
    MUST(PAPI_hl_region_end("region"));
}

static int compare_times(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static double median_ns(void (*call)(void))
{
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        for (int i = 0; i < CALLS; i++)
            call();
        times[batch] = (now_ns() - start) / CALLS;
    }
    qsort(times, BATCHES, sizeof *times, compare_times);
    return times[BATCHES / 2];
}

/* The first event must be PAPI_TOT_INS. */
static double least_instructions(void)
{
    long long least = LLONG_MAX, before[16];
    for (int i = 0; i < CALLS; i++) {
        PAPI_read(set, before);
        PAPI_read(set, values);
        least = values[0] - before[0] < least ? values[0] - before[0] : least;
    }
    return (double)least;
}

static double cost_of(const char *what, char **events)
{
    if (strcmp(what, "region") == 0)
        return median_ns(pass_region);
    double start = now_ns();
    MUST(PAPI_library_init(PAPI_VER_CURRENT));
    set = *events ? set_of(events) : PAPI_NULL;
    if (strcmp(what, "init") == 0)
        return now_ns() - start;
    if (strcmp(what, "start_stop") == 0)
        return median_ns(start_and_stop);
    MUST(PAPI_start(set));
    return strcmp(what, "read") == 0 ? median_ns(read_once) : least_instructions();
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    printf("%.1f\n", cost_of(argv[1], argv + 2));
}
