/* library CONTEST: times libtacho beside its peers, and prints "NAME NANOSECONDS" for each.
 * They take turns in short rounds, and each gets the median of its CPU times. */
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <tacho/tacho.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "count/bank.h"
#include "event/site.h"

enum { ROUNDS = 51, ENTRANTS_MAX = 4 };

struct entrant {
    const char *name;
    void (*run)(int turns);
};

static int raw_group = -1;
static struct tacho_counters *counters;

#define ENTRANT(name, ...)                \
    static void name(int turns)           \
    {                                     \
        for (int i = 0; i < turns; i++) { \
            __VA_ARGS__;                  \
        }                                 \
    }

static void read_raw_group(void)
{
    uint64_t values[6];
    if (read(raw_group, values, sizeof values) != sizeof values)
        abort();
}

ENTRANT(raw_read, read_raw_group())
ENTRANT(stopped_read, ioctl(raw_group, PERF_EVENT_IOC_DISABLE, 0); read_raw_group();
        ioctl(raw_group, PERF_EVENT_IOC_ENABLE, 0))
ENTRANT(set_read, struct tacho_reading now[3]; tacho_counters_read(counters, now, 3))
ENTRANT(clock_read, clock_now_ns())
ENTRANT(region, TACHO_REGION("region"); __asm__ volatile(""))
ENTRANT(named_region, tacho_region_begin("a name made at run time");
        tacho_region_end("a name made at run time"))

static void open_raw_group(void)
{
    const uint64_t events[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                               PERF_COUNT_SW_PAGE_FAULTS_MIN};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .config = events[i],
                                       .read_format = BANK_READ_FORMAT,
                                       .exclude_kernel = true};
        int fd = event_site_open(&EVENT_SITE_SELF, &attr, raw_group);
        raw_group = i ? raw_group : fd;
    }
    ioctl(raw_group, PERF_EVENT_IOC_ENABLE, 0);
}

static double cpu_ns_a_turn(void (*run)(int turns), int turns)
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    run(turns);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           turns;
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void report(const char *name, double times[ROUNDS])
{
    qsort(times, ROUNDS, sizeof *times, compare_doubles);
    printf("%s %.3f\n", name, times[ROUNDS / 2]);
}

static void race(int turns, const struct entrant entrants[ENTRANTS_MAX])
{
    static double times[ENTRANTS_MAX][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < ENTRANTS_MAX && entrants[i].name; i++)
            times[i][round] = cpu_ns_a_turn(entrants[i].run, turns);
    for (size_t i = 0; i < ENTRANTS_MAX && entrants[i].name; i++)
        report(entrants[i].name, times[i]);
}

#define BY(name)    \
    {               \
#name, name \
    }
#define RACE(turns, ...) race(turns, (const struct entrant[ENTRANTS_MAX]){__VA_ARGS__})

static pthread_barrier_t round_starts;
static int neighbour_has_regions;

/* The other CPU is as busy either way, so the difference is what the threads' regions share. */
static void *neighbour(void *unused UNUSED)
{
    open_raw_group();
    pthread_barrier_wait(&round_starts);
    for (int mode; (mode = __atomic_load_n(&neighbour_has_regions, __ATOMIC_RELAXED)) >= 0;)
        (mode ? region : raw_read)(10);
    return NULL;
}

static void region_alone(int turns)
{
    __atomic_store_n(&neighbour_has_regions, 0, __ATOMIC_RELAXED);
    region(turns);
}

static void region_in_company(int turns)
{
    __atomic_store_n(&neighbour_has_regions, 1, __ATOMIC_RELAXED);
    region(turns);
}

static void race_threads(void)
{
    pthread_t thread;
    pthread_barrier_init(&round_starts, NULL, 2);
    pthread_create(&thread, NULL, neighbour, NULL);
    pthread_barrier_wait(&round_starts);
    RACE(1000, BY(region_alone), BY(region_in_company));
    __atomic_store_n(&neighbour_has_regions, -1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    const char *contest = argc > 1 ? argv[1] : "";
    if (text_equal(contest, "reads")) {
        open_raw_group();
        if (tacho_counters_open(&counters, "task-clock,page-faults,minor-faults", NULL, NULL) < 0)
            return 1;
        tacho_counters_start(counters);
        RACE(1000, BY(raw_read), BY(set_read), BY(stopped_read));
    } else if (text_equal(contest, "counted")) {
        open_raw_group();
        RACE(1000, BY(raw_read), BY(region), BY(named_region));
    } else if (text_equal(contest, "threads")) {
        race_threads();
    } else if (text_equal(contest, "clocked")) {
        RACE(15000, BY(clock_read), BY(region)); /* too few edges for a recorder to lose any */
    } else {
        return 2;
    }
    return 0;
}
