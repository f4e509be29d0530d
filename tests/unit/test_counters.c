/* The public counter API, on software events. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tacho/tacho.h>

#include "count/set.h"
#include "testing.h"
#include "workloads/gate/pages.h"

/* A sanitizer takes faults of its own. */
enum { PAGES = 1000, SLACK = 400 };

#define OPTS(...) \
    (&(struct tacho_counters_opts){.size = sizeof(struct tacho_counters_opts), __VA_ARGS__})

static struct tacho_counters *opened(const char *events, const struct tacho_counters_opts *opts)
{
    struct tacho_counters *counters;
    struct tacho_error error;
    int result = tacho_counters_open(&counters, events, opts, &error);
    if (result == -EACCES || result == -EPERM)
        skip_because(error.message);
    if (result < 0)
        fail_msg("%s", error.message);
    return counters;
}

static void *fault(void *unused UNUSED)
{
    char *pages = map_pages(PAGES);
    touch_pages(pages, PAGES);
    munmap(pages, PAGES * (size_t)getpagesize());
    return NULL;
}

static struct tacho_reading first_of(const struct tacho_counters *counters)
{
    struct tacho_reading readings[4];
    assert_int_equal(tacho_counters_read(counters, readings, 4), 0);
    return readings[0];
}

#define assert_faults(counters, times) \
    assert_in_range(first_of(counters).value, (times)*PAGES, (times) * (PAGES + SLACK))

TEST(start_stop_and_reset)
{
    struct tacho_counters *counters = opened("page-faults", NULL);
    fault(NULL);
    assert_int_equal(first_of(counters).status, TACHO_NOT_COUNTED);
    assert_int_equal(tacho_counters_start(counters), 0);
    fault(NULL);
    assert_faults(counters, 1);
    assert_int_equal(tacho_counters_stop(counters), 0);
    fault(NULL);
    assert_faults(counters, 1);
    tacho_counters_start(counters);
    fault(NULL);
    assert_faults(counters, 2);
    assert_int_equal(tacho_counters_reset(counters), 0);
    fault(NULL);
    assert_faults(counters, 1);
    tacho_counters_close(counters);
}

TEST(three_software_events_are_one_group_read_in_the_order_written)
{
    struct tacho_counters *counters = opened("major-faults,task-clock,minor-faults", NULL);
    tacho_counters_start(counters);
    fault(NULL);
    struct tacho_reading now[3];
    assert_int_equal(tacho_counters_read(counters, now, 2), -ENOSPC);
    assert_int_equal(tacho_counters_read(counters, now, 3), 0);
    assert_in_range(now[0].value, 0, PAGES / 2);
    assert_in_range(now[1].value, now[1].running_ns / 2, now[1].running_ns * 2);
    assert_in_range(now[2].value, PAGES, PAGES + SLACK);
    assert_int_equal(now[0].enabled_ns, now[2].enabled_ns); /* only one read can give that */

    struct tacho_event_info info;
    assert_int_equal(tacho_counters_describe(counters, 1, &info), 0);
    assert_string_equal(info.name, "task-clock");
    assert_string_equal(info.unit, "ns");
    assert_int_equal(info.path, TACHO_READ_SYSCALL);
    assert_int_equal(tacho_counters_describe(counters, 3, &info), -ERANGE);
    tacho_counters_close(counters);
}

TEST(a_group_of_several_software_pmus_comes_on_whole_after_prctl)
{
    static const char *const lists[] = {
        "page-faults,task-clock", "{page-faults,cpu-clock,minor-faults,task-clock}",
        "{page-faults,task-clock}:D", "{page-faults,cycles,task-clock}:u"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct tacho_counters *counters = opened(lists[i], NULL);
        size_t last = tacho_counters_size(counters) - 1;
        for (int by_prctl = 0; by_prctl < 2; by_prctl++) {
            prctl(PR_TASK_PERF_EVENTS_DISABLE);
            tacho_counters_reset(counters);
            by_prctl ? prctl(PR_TASK_PERF_EVENTS_ENABLE) : tacho_counters_start(counters);
            fault(NULL);
            struct tacho_reading now[4];
            assert_int_equal(tacho_counters_read(counters, now, 4), 0);
            assert_in_range(now[0].value, PAGES, PAGES + SLACK);
            assert_true(now[last].value > 0);
        }
        tacho_counters_close(counters);
    }
}

/* No kernel has this software event. */
#define IMPOSSIBLE "software/config=9999/"

TEST(a_group_keeps_the_events_that_can_be_counted)
{
    struct tacho_counters *counters = opened("{" IMPOSSIBLE ",task-clock,cycles}", NULL);
    tacho_counters_start(counters);
    struct tacho_reading now[3];
    assert_int_equal(tacho_counters_read(counters, now, 3), 0);
    assert_int_equal(now[0].status, TACHO_UNSUPPORTED);
    assert_true(now[1].value > 0 || now[2].status != TACHO_UNSUPPORTED);
    struct tacho_event_info info;
    tacho_counters_describe(counters, 0, &info);
    assert_non_null(info.failure);
    assert_int_equal(info.path, TACHO_READ_NONE);
    tacho_counters_close(counters);
}

static void check_refusal(const char *events, const struct tacho_counters_opts *opts, int code,
                          const char *message)
{
    struct tacho_counters *counters;
    struct tacho_error error;
    assert_int_equal(tacho_counters_open(&counters, events, opts, NULL), code);
    assert_int_equal(tacho_counters_open(&counters, events, opts, &error), code);
    assert_null(counters);
    assert_int_equal(error.code, code);
    assert_contains(error.message, message);
}

TEST(refusals_name_their_cause)
{
    tacho_counters_close(opened("task-clock", NULL));
    check_refusal(NULL, NULL, -EINVAL, "no events");
    check_refusal("page-fualts", NULL, -ENOENT, "page-fualts");
    check_refusal("duration_time", NULL, -EINVAL, "not a counter");
    check_refusal(IMPOSSIBLE, NULL, -ENOENT, IMPOSSIBLE);
    check_refusal("task-clock," IMPOSSIBLE, OPTS(.flags = TACHO_REQUIRE_ALL), -ENOENT, IMPOSSIBLE);
    check_refusal("task-clock", &(struct tacho_counters_opts){0}, -EINVAL, "opts.size");
    check_refusal("task-clock", OPTS(.flags = 1 << 20), -EOPNOTSUPP, "lacks");
    check_refusal("task-clock", OPTS(.id = INT32_MAX), -ESRCH, "has ended");
    check_refusal("task-clock", OPTS(.target = TACHO_TARGET_PROCESS, .id = INT32_MAX), -ESRCH,
                  "process");
    check_refusal("task-clock", OPTS(.target = TACHO_TARGET_CPU, .id = 99999), -ENODEV, "no CPU");
}

TEST(options_of_other_versions)
{
    struct {
        struct tacho_counters_opts known;
        uint64_t later;
    } newer = {.known.size = sizeof newer};
    tacho_counters_close(opened("task-clock", &newer.known));
    newer.later = 1;
    check_refusal("task-clock", &newer.known, -EOPNOTSUPP, "lacks");
    struct tacho_counters_opts older = {.size = sizeof older.size, .flags = UINT64_MAX};
    tacho_counters_close(opened("task-clock", &older));
}

TEST(few_descriptors_fail_the_open_and_leak_none)
{
    tacho_counters_close(opened("task-clock", NULL));
    struct rlimit before, tight;
    getrlimit(RLIMIT_NOFILE, &before);
    int lowest = dup(0);
    close(lowest);
    tight = (struct rlimit){(rlim_t)lowest + 2, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &tight);
    struct tacho_counters *counters;
    int result = tacho_counters_open(&counters, "faults,faults,faults,faults", NULL, NULL);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(result, -EMFILE);
    assert_int_equal(dup(0), lowest);
    close(lowest);
}

static void fault_on_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, fault, NULL);
    pthread_join(thread, NULL);
}

/* The kernel's own reset would keep what a child that has exited left behind. */
TEST(children_count_when_asked_for)
{
    struct tacho_counters *alone = opened("page-faults", NULL);
    struct tacho_counters *all = opened("page-faults", OPTS(.flags = TACHO_COUNT_CHILDREN));
    tacho_counters_start(alone);
    tacho_counters_start(all);
    fault_on_a_thread();
    assert_in_range(first_of(alone).value, 0, SLACK);
    assert_faults(all, 1);
    tacho_counters_reset(all);
    fault_on_a_thread();
    assert_faults(all, 1);
    tacho_counters_close(alone);
    tacho_counters_close(all);
}

static void *do_nothing(void *unused UNUSED)
{
    return NULL;
}

static void *churn(void *done)
{
    for (int i = 0; i < 500; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, do_nothing, NULL);
        pthread_join(thread, NULL);
    }
    __atomic_store_n((bool *)done, true, __ATOMIC_RELAXED);
    return NULL;
}

/* Such reads can meet ECHILD. */
TEST(a_group_can_be_read_while_children_come_and_go)
{
    struct tacho_counters *counters =
        opened("task-clock,faults,minor-faults,cpu-clock", OPTS(.flags = TACHO_COUNT_CHILDREN));
    tacho_counters_start(counters);
    bool done = false;
    pthread_t thread;
    pthread_create(&thread, NULL, churn, &done);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
        assert_true(first_of(counters).value > 0);
    pthread_join(thread, NULL);
    tacho_counters_close(counters);
}

static pthread_barrier_t barrier;

static void *fault_when_told(void *unused UNUSED)
{
    pthread_barrier_wait(&barrier);
    return fault(NULL);
}

TEST(a_process_is_all_of_its_threads)
{
    tacho_counters_close(opened("task-clock", NULL));
    pthread_t threads[2];
    pthread_barrier_init(&barrier, NULL, 3);
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, fault_when_told, NULL);
    struct tacho_counters *counters = opened("faults", OPTS(.target = TACHO_TARGET_PROCESS));
    tacho_counters_start(counters);
    fault_when_told(NULL);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_faults(counters, 3);
    tacho_counters_close(counters);
}

TEST(another_process_can_be_read_after_it_has_ended)
{
    tacho_counters_close(opened("task-clock", NULL));
    int go[2];
    assert_int_equal(pipe(go), 0);
    pid_t child = fork();
    if (!child) {
        char byte;
        close(go[1]);
        _exit(read(go[0], &byte, 1) < 0 || fault(NULL));
    }
    struct tacho_counters *counters = opened("faults", OPTS(.id = child));
    tacho_counters_start(counters);
    close(go[0]);
    close(go[1]);
    waitpid(child, NULL, 0);
    assert_faults(counters, 1);
    tacho_counters_close(counters);
}

TEST(a_cpu_counts_whatever_runs_there)
{
    cpu_set_t before, one;
    int cpu = sched_getcpu();
    struct tacho_counters *counters = opened("faults", OPTS(.target = TACHO_TARGET_CPU, .id = cpu));
    sched_getaffinity(0, sizeof before, &before);
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    tacho_counters_start(counters);
    fault_on_a_thread();
    sched_setaffinity(0, sizeof before, &before);
    assert_true(first_of(counters).value >= PAGES);
    tacho_counters_close(counters);
}

static void add_core_type(struct bank *bank, int cpu)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .read_format = BANK_READ_FORMAT,
                                   .exclude_kernel = 1};
    int fd = event_site_open(&(struct event_site){.cpu = cpu, .cgroup_fd = -1}, &attr, -1);
    assert_true(fd >= 0);
    assert_true(bank_add(bank, fd, (struct counter_role){.share = SHARE_CORE_TYPE, .leads = true}));
}

/* A counter that is bound to one CPU runs only there, as a core type's does. */
TEST(short_intervals_are_exact_on_any_core_type)
{
    tacho_counters_close(opened("task-clock", NULL));
    cpu_set_t before, one;
    sched_getaffinity(0, sizeof before, &before);
    int cpus[2], found = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &before))
            cpus[found++] = cpu;
    if (found < 2)
        skip_because("it needs two CPUs");

    int inexact = 0;
    for (int type = 0; type < 2; type++) {
        CPU_ZERO(&one);
        CPU_SET(cpus[type], &one);
        assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
        struct bank bank = {0};
        add_core_type(&bank, cpus[0]);
        add_core_type(&bank, cpus[1]);
        for (int round = 0; round < 100; round++) {
            struct tacho_reading begin, end;
            bank_switch(&bank, true);
            bank_read(&bank, &begin, 1);
            bank_read(&bank, &end, 1);
            bank_switch(&bank, false);
            struct tacho_reading interval = tacho_reading_between(&begin, &end);
            inexact += end.status != TACHO_COUNTED || interval.status == TACHO_SCALED;
        }
        bank_close(&bank);
    }
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(inexact, 0);
}

TEST(a_site_that_has_gone_is_skipped)
{
    tacho_counters_close(opened("task-clock", NULL));
    struct event_site sites[] = {EVENT_SITE_SELF, EVENT_SITE_SELF};
    sites[0].tid = INT32_MAX;
    struct counter_set *set;
    struct counter_set_options options = {.sites = sites, .site_count = 2};
    assert_int_equal(counter_set_open_text(&set, "faults", &options, NULL), 0);
    counter_set_switch(set, true);
    fault(NULL);
    struct tacho_reading reading;
    counter_set_read_site(set, 0, &reading);
    assert_int_equal(reading.status, TACHO_NOT_COUNTED);
    counter_set_read(set, &reading);
    assert_int_equal(reading.status, TACHO_COUNTED);
    assert_in_range(reading.value, PAGES, PAGES + SLACK);
    counter_set_close(set);
}

TEST(more_events_than_a_group_holds)
{
    enum { COUNT = 300 };
    static char events[COUNT * sizeof "faults"];
    static struct tacho_reading now[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        memcpy(events + i * sizeof "faults", "faults,", sizeof "faults");
    events[sizeof events - 1] = '\0';
    struct tacho_counters *counters = opened(events, NULL);
    tacho_counters_start(counters);
    fault(NULL);
    assert_int_equal(tacho_counters_read(counters, now, COUNT), 0);
    for (size_t i = 0; i < COUNT; i++)
        assert_in_range(now[i].value, PAGES, PAGES + SLACK);
    tacho_counters_close(counters);
}

struct overflows {
    uint64_t calls, periods, other_events;
};

static void note_overflow(const struct tacho_overflow *overflow, void *data)
{
    struct overflows *seen = data;
    seen->calls++;
    seen->periods += overflow->periods;
    seen->other_events += overflow->event != 1;
}

static volatile sig_atomic_t urgent_signals;

static void note_urgent(int number UNUSED)
{
    urgent_signals++;
}

TEST(overflows_come_once_a_period_even_if_held_up)
{
    struct overflows seen = {0};
    signal(SIGURG, note_urgent);
    const uint64_t periods[] = {0, 100};
    struct tacho_counters *counters =
        opened("task-clock,page-faults:u", OPTS(.on_overflow = note_overflow, .data = &seen,
                                                .periods = periods, .period_count = 2));
    tacho_counters_start(counters);
    fault(NULL);
    assert_in_range(seen.calls, PAGES / 100, (PAGES + SLACK) / 100);
    assert_int_equal(seen.periods, seen.calls);

    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, NULL);
    uint64_t calls = seen.calls;
    fault(NULL);
    tacho_counters_stop(counters);
    pthread_sigmask(SIG_UNBLOCK, &urgent, NULL);
    struct tacho_reading readings[2];
    tacho_counters_read(counters, readings, 2);
    assert_int_equal(seen.calls, calls + 1);
    assert_in_range(seen.periods, readings[1].value / 100, readings[1].value / 100 + 1);
    assert_int_equal(seen.other_events, 0);

    assert_int_equal(urgent_signals, 0);
    raise(SIGURG);
    assert_int_equal(urgent_signals, 1);
    tacho_counters_close(counters);
    assert_int_equal(tacho_counters_open(&counters, "page-faults",
                                         OPTS(.flags = TACHO_COUNT_CHILDREN, .periods = periods,
                                              .period_count = 1, .on_overflow = note_overflow),
                                         NULL),
                     -EOPNOTSUPP);
}

TEST(every_listed_event_parses_as_it_is_listed)
{
    struct tacho_events *all, *one;
    assert_int_equal(tacho_events_list(&all, NULL), 0);
    assert_true(tacho_events_size(all) > 50);
    const struct tacho_event *event;
    for (size_t i = 0; (event = tacho_events_at(all, i)); i++) {
        if (event->kind == TACHO_EVENT_OTHER_PMU || i % 4)
            continue; /* some of those want a term of the user's */
        assert_int_equal(tacho_events_parse(&one, event->name, NULL), 0);
        assert_int_equal(tacho_events_at(one, 0)->kind, event->kind);
        tacho_events_free(one);
    }
    tacho_events_free(all);

    assert_int_equal(tacho_events_parse(&one, "task-clock,cs:k", NULL), 0);
    assert_string_equal(tacho_events_at(one, 0)->unit, "ns");
    assert_int_equal(tacho_events_at(one, 1)->flags,
                     TACHO_EVENT_GENERIC | TACHO_EVENT_IN_KERNEL | TACHO_EVENT_HAS_MODES);
    assert_null(tacho_events_at(one, 2));
    tacho_events_free(one);
    assert_int_equal(tacho_events_parse(&one, "no-such-event", NULL), -ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(start_stop_and_reset),
        cmocka_unit_test(three_software_events_are_one_group_read_in_the_order_written),
        cmocka_unit_test(a_group_of_several_software_pmus_comes_on_whole_after_prctl),
        cmocka_unit_test(a_group_keeps_the_events_that_can_be_counted),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(options_of_other_versions),
        cmocka_unit_test(few_descriptors_fail_the_open_and_leak_none),
        cmocka_unit_test(children_count_when_asked_for),
        cmocka_unit_test(a_group_can_be_read_while_children_come_and_go),
        cmocka_unit_test(a_process_is_all_of_its_threads),
        cmocka_unit_test(another_process_can_be_read_after_it_has_ended),
        cmocka_unit_test(a_cpu_counts_whatever_runs_there),
        cmocka_unit_test(short_intervals_are_exact_on_any_core_type),
        cmocka_unit_test(a_site_that_has_gone_is_skipped),
        cmocka_unit_test(overflows_come_once_a_period_even_if_held_up),
        cmocka_unit_test(every_listed_event_parses_as_it_is_listed),
        cmocka_unit_test(more_events_than_a_group_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
