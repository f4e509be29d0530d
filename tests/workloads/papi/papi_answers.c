/* usage: papi_answers SCENE [EVENT...]
 *
 * A PAPI program that prints the counts of known work. A unit of work is 1,000 page faults and
 * 10,000,000 instructions. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../gate/pages.h"
#include "../library/instructions.h"
#include "must.h"

enum { PAGES = 1000, INSTRUCTIONS = 10000000, EVENTS_MAX = 32 };

static char *const *events;
static int set;
static long long values[EVENTS_MAX];

static __attribute__((noinline)) void work(int units)
{
    touch_pages(map_pages((size_t)units * PAGES), (size_t)units * PAGES);
    run_instructions((uint64_t)units * INSTRUCTIONS);
}

static void show(const long long *counts)
{
    for (int i = 0; events[i]; i++)
        printf("%lld%c", counts[i], events[i + 1] ? ' ' : '\n');
    fflush(stdout);
}

/* 1, 3, 2, 1, 1 and 2 units. */
static void counting(void)
{
    long long seen[6][EVENTS_MAX] = {0};
    MUST(PAPI_start(set));
    work(1);
    MUST(PAPI_read(set, seen[0]));
    work(2);
    MUST(PAPI_accum(set, seen[1]));
    work(2);
    MUST(PAPI_read(set, seen[2]));
    MUST(PAPI_reset(set));
    work(1);
    MUST(PAPI_stop(set, seen[3]));
    prctl(PR_TASK_PERF_EVENTS_ENABLE); /* which reaches a stopped set's counters */
    work(1);
    MUST(PAPI_read(set, seen[4]));
    MUST(PAPI_start(set));
    work(2);
    MUST(PAPI_stop(set, seen[5]));
    for (int i = 0; i < 6; i++)
        show(seen[i]);
}

static void *work_a_unit(void *unused)
{
    work(1);
    return unused;
}

static void *count_two_units(void *unused)
{
    MUST(PAPI_start(set));
    work(2);
    MUST(PAPI_stop(set, values));
    return unused;
}

static void on_a_thread(void *(*job)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, job, NULL);
    pthread_join(thread, NULL);
}

/* 2 units, on another thread than made the set. */
static void handed_over(void)
{
    MUST(PAPI_thread_init(pthread_self));
    on_a_thread(count_two_units);
    show(values);
}

/* 1 unit, then 3 with a thread and a child. */
static void inheriting(void)
{
    for (int inherits = 0; inherits <= 1; inherits++) {
        MUST(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, inherits}}));
        MUST(PAPI_start(set));
        on_a_thread(work_a_unit);
        if (!fork()) {
            PAPI_stop(set, NULL); /* which must not reach the parent's counters */
            work(1);
            PAPI_shutdown();
            _exit(0);
        }
        wait(NULL);
        work(1);
        MUST(PAPI_stop(set, values));
        show(values);
    }
}

/* 2 units and a context switch, of a child. */
static void attached(void)
{
    pid_t child = fork();
    if (!child) {
        usleep(1); /* takes the faults of the next */
        raise(SIGSTOP);
        usleep(10000);
        work(2);
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    MUST(PAPI_attach(set, (unsigned long)child));
    MUST(PAPI_start(set));
    kill(child, SIGCONT);
    work(1);
    waitpid(child, NULL, 0);
    MUST(PAPI_stop(set, values));
    show(values);
}

/* 20 units. */
static void multiplexed(void)
{
    set = set_of((char *[]){NULL});
    MUST(PAPI_assign_eventset_component(set, 0));
    MUST(PAPI_set_multiplex(set));
    for (int i = 0; events[i]; i++)
        MUST(PAPI_add_named_event(set, events[i]));
    MUST(PAPI_start(set));
    run_instructions(20ULL * INSTRUCTIONS);
    MUST(PAPI_stop(set, values));
    show(values);
}

static void move_to(int cpu)
{
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
}

/* Six moves between two CPUs: with 2 instructions after each, and with a unit's. */
static void moving(void)
{
    for (int round = 0; round < 3; round++) {
        MUST(PAPI_start(set));
        for (int move = 0; move < 6; move++) {
            move_to(move % 2);
            run_instructions(round == 2 ? INSTRUCTIONS + 2 : 2);
        }
        MUST(PAPI_stop(set, values));
        if (round)
            show(values);
    }
}

/* 1 unit, of 3, is on CPU 0. */
static void on_one_cpu(void)
{
    MUST(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, 0}}));
    MUST(PAPI_start(set));
    for (int cpu = 0; cpu < 2; cpu++) {
        move_to(cpu);
        work(cpu + 1);
    }
    MUST(PAPI_stop(set, values));
    show(values);
}

static long long calls;

static void on_overflow(int overflowed, void *address, long long vector, void *context)
{
    int index, count = 1;
    MUST(PAPI_get_overflow_event_index(overflowed, vector, &index, &count));
    MUST(PAPI_read(overflowed, values));
    calls += overflowed == set && index == 0 && address && context;
}

/* The count of 3 units, the handler's calls in them, and the samples in work() of 3 more. */
static void overflowing(void)
{
    enum { SPAN = 256, ONE_TO_AN_ADDRESS = 1 << 17 };
    int code, threshold = strstr(events[0], "FAULTS") ? PAGES / 10 : INSTRUCTIONS / 10;
    MUST(PAPI_event_name_to_code(events[0], &code));
    MUST(PAPI_overflow(set, code, threshold, 0, on_overflow));
    MUST(PAPI_start(set));
    work(3);
    MUST(PAPI_stop(set, values));
    printf("%lld\n%lld\n", values[0], calls);

    unsigned buckets[SPAN] = {0}, samples = 0;
    MUST(PAPI_overflow(set, code, 0, 0, NULL));
    MUST(PAPI_profil(buckets, sizeof buckets, (void *)work, ONE_TO_AN_ADDRESS, set, code, threshold,
                     PAPI_PROFIL_BUCKET_32));
    MUST(PAPI_start(set));
    work(3);
    MUST(PAPI_stop(set, NULL));
    for (int i = 0; i < SPAN; i++)
        samples += buckets[i];
    printf("%u\n", samples);
}

static void *region_of_a_unit(void *unused)
{
    MUST(PAPI_hl_region_begin("inner \"one\"\xff"));
    work(1);
    MUST(PAPI_hl_region_end("inner \"one\"\xff"));
    return unused;
}

/* Of outer's 4 units, 1 comes before its read. The inner region also runs on a thread. */
static void regions(void)
{
    MUST(PAPI_hl_region_begin("outer"));
    work(1);
    MUST(PAPI_hl_read("outer"));
    region_of_a_unit(NULL);
    region_of_a_unit(NULL);
    work(1);
    MUST(PAPI_hl_region_end("outer"));
    MUST(PAPI_hl_stop());
    on_a_thread(region_of_a_unit);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"counting", counting},       {"handed_over", handed_over}, {"inheriting", inheriting},
        {"attached", attached},       {"multiplexed", multiplexed}, {"moving", moving},
        {"overflowing", overflowing}, {"on_one_cpu", on_one_cpu},   {"regions", regions}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(scenes[i].name, argv[1]) != 0)
            continue;
        events = argv + 2;
        if (scenes[i].play != regions)
            MUST(PAPI_library_init(PAPI_VER_CURRENT));
        if (scenes[i].play != regions && scenes[i].play != multiplexed)
            set = set_of(events);
        scenes[i].play();
        return 0;
    }
    return 2;
}
