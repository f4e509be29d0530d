/* Counter sets on real hardware counters. */
#include <errno.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "count/set.h"
#include "pmu.h"

enum { MOST_EVENTS = 20 };

static struct tacho_counters *started(const char *events, uint64_t flags)
{
    need_pmu();
    struct tacho_counters *counters;
    struct tacho_error error;
    struct tacho_counters_opts opts = {.size = sizeof opts, .flags = flags | TACHO_REQUIRE_ALL};
    if (tacho_counters_open(&counters, events, &opts, &error) < 0)
        fail_msg("%s", error.message);
    assert_int_equal(tacho_counters_start(counters), 0);
    return counters;
}

static const char *grouped(const char *event, int count)
{
    static char group[1024];
    snprintf(group, sizeof group, "{%s}", loose(event, count));
    return group;
}

static enum tacho_read_path path_of(const struct tacho_counters *counters)
{
    struct tacho_event_info info;
    assert_int_equal(tacho_counters_describe(counters, 0, &info), 0);
    return info.path;
}

static struct tacho_counters *started_with_user_reads(const char *events)
{
    struct tacho_counters *counters = started(events, 0);
    if ((!in_pmu_vm() || on_model("alderlake")) && path_of(counters) != TACHO_READ_USER) {
        tacho_counters_close(counters);
        skip_because("this machine does not let user mode read its counters");
    }
    assert_int_equal(path_of(counters), TACHO_READ_USER);
    return counters;
}

/* The least of a few tries: on real hardware an interrupt can add an instruction. */
static __attribute__((noinline)) uint64_t count_loop(const struct tacho_counters *counters,
                                                     uint64_t instructions)
{
    struct tacho_reading before[MOST_EVENTS], after[MOST_EVENTS];
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        tacho_counters_read(counters, before, MOST_EVENTS);
        run_instructions(instructions);
        tacho_counters_read(counters, after, MOST_EVENTS);
        least = MIN(least, after->raw - before->raw);
    }
    return least;
}

static void check_loops(struct tacho_counters *counters)
{
    uint64_t constant = count_loop(counters, 2) - 2;
    assert_in_range(constant, 1, leeway(on_model("alderlake " PENTIUM4) ? 400 : 200, 10000));
    for (uint64_t n = 2000; n <= 2000000; n *= 10)
        assert_in_range(count_loop(counters, n), n + constant - leeway(0, 100),
                        n + constant + leeway(0, 100));
    tacho_counters_close(counters);
}

TEST(a_loop_reads_its_length_through_the_kernel)
{
    struct tacho_counters *counters = started("instructions:u", TACHO_NO_USER_READS);
    assert_int_equal(path_of(counters), TACHO_READ_SYSCALL);
    check_loops(counters);
}

TEST(a_loop_reads_its_length_through_the_user_page)
{
    check_loops(started_with_user_reads("instructions:u"));
}

/* bench/bench_library.py takes its figures from these lines. */
TEST(a_user_read_takes_few_instructions)
{
    need_model("arm64 icelake zen2");
    for (int events = 1; events <= MIN(instruction_counters(), 6); events++) {
        struct tacho_counters *counters = started(grouped("instructions:u", events), 0);
        uint64_t cost = count_loop(counters, 2) - 2;
        print_message("user read of %d: %lu instructions\n", events, cost);
        tacho_counters_close(counters);
        assert_in_range(cost, 1, 60 * MAX(events, 4));
    }
}

/* Strict seccomp leaves a process little but read(), so the descriptors go as well. On x86 it would
 * take the TSC away too. */
TEST(a_user_read_makes_no_system_call)
{
    need_model("arm64 skylake icelake sapphirerapids zen2 zen4");
    pid_t child = fork();
    if (!child) {
        struct tacho_counters *counters = started("{instructions:u,cycles:u}", 0);
        for (int fd = 3; fd < 64; fd++)
            close(fd);
        if (on_model("arm64") && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) < 0)
            _exit(2);
        struct tacho_reading now[2];
        int failures = 0;
        for (int i = 0; i < 10000; i++)
            failures += tacho_counters_read(counters, now, 2) < 0 || now[1].status != TACHO_COUNTED;
        syscall(SYS_exit, failures != 0);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void *read_from_outside(void *counters)
{
    static struct tacho_reading reading;
    bool through_kernel = path_of(counters) == TACHO_READ_SYSCALL;
    return through_kernel && tacho_counters_read(counters, &reading, 1) == 0 ? &reading : NULL;
}

TEST(other_threads_and_children_read_through_the_kernel)
{
    struct tacho_counters *counters = started_with_user_reads("instructions:u");
    run_instructions(1000000);
    pthread_t thread;
    struct tacho_reading *reading;
    pthread_create(&thread, NULL, read_from_outside, counters);
    pthread_join(thread, (void **)&reading);
    assert_non_null(reading);
    assert_in_range(reading->value, 1000000, leeway(1200000, 2000000));

    pid_t child = fork();
    if (!child) {
        reading = read_from_outside(counters);
        tacho_counters_close(counters);
        _exit(!reading || reading->value < 1000000);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    tacho_counters_close(counters);
}

TEST(a_stopped_set_keeps_its_count)
{
    struct tacho_counters *counters = started_with_user_reads("instructions:u");
    struct tacho_reading stopped, later;
    run_instructions(100000);
    tacho_counters_stop(counters);
    tacho_counters_read(counters, &stopped, 1);
    run_instructions(100000);
    tacho_counters_read(counters, &later, 1);
    assert_in_range(stopped.value, 100000, leeway(110000, 190000));
    assert_memory_equal(&stopped, &later, sizeof later);
    tacho_counters_close(counters);
}

/* Nine events take turns on fewer counters, so reads go back and forth between both paths. */
static void read_three_groups(uint64_t flags)
{
    need_user_cycles();
    struct tacho_counters *counters = started("{instructions,cycles,instructions}:u,"
                                              "{instructions,cycles,instructions}:u,"
                                              "{instructions,cycles,instructions}:u",
                                              flags);
    struct tacho_reading last[9] = {0}, now[9];
    for (int round = 0; round < 100000 && last->enabled_ns < leeway(50000000, UINT64_MAX);
         round++) {
        assert_int_equal(tacho_counters_read(counters, now, 9), 0);
        for (size_t i = 0; i < 9; i++) {
            if (now[i].raw < last[i].raw || now[i].enabled_ns < last[i].enabled_ns ||
                now[i].running_ns < last[i].running_ns || (now[i].raw && !now[i].running_ns))
                fail_msg("read %d, event %zu: %lu in %lu of %lu ns, after %lu in %lu of %lu", round,
                         i, now[i].raw, now[i].running_ns, now[i].enabled_ns, last[i].raw,
                         last[i].running_ns, last[i].enabled_ns);
            last[i] = now[i];
        }
    }
    for (size_t i = 0; i < 9; i++)
        assert_true(reading_has_value(&now[i]));
    tacho_counters_close(counters);
}

TEST(three_groups_read_on_the_fly_never_go_backwards)
{
    read_three_groups(0);
    read_three_groups(TACHO_NO_USER_READS);
}

static void check_estimates(struct tacho_counters *counters, size_t count)
{
    /* Whatever a second emulated CPU does takes its time from one of the turns. */
    const uint64_t length =
        leeway(on_model("alderlake " PENTIUM4) ? 100000000 : 16000000, 600000000);
    struct tacho_reading before[MOST_EVENTS], after[MOST_EVENTS];
    run_instructions(length / 10);
    tacho_counters_read(counters, before, count);
    run_instructions(length);
    tacho_counters_read(counters, after, count);
    uint64_t slack = leeway(length / (on_model("alderlake") ? 50 : 100), length / 3);
    for (size_t i = 0; i < count; i++) {
        struct tacho_reading interval = tacho_reading_between(&before[i], &after[i]);
        assert_true(interval.status == TACHO_SCALED || !in_pmu_vm());
        assert_in_range(interval.value, length - slack, length + slack);
    }
    tacho_counters_close(counters);
}

TEST(twelve_events_take_turns_and_are_scaled)
{
    struct tacho_counters *counters = started(loose("instructions:u", 12), 0);
    if (in_pmu_vm() && !on_model("alderlake")) /* a hybrid CPU has a note on its core types */
        assert_null(tacho_counters_note(counters, 0));
    check_estimates(counters, 12);
}

#define ONE_CORE_TYPE_AND_FREE_COUNTERS "arm64 skylake icelake sapphirerapids zen2 zen4"

TEST(a_group_of_ten_is_split_and_counted)
{
    need_model(ONE_CORE_TYPE_AND_FREE_COUNTERS);
    struct tacho_counters *counters = started(grouped("instructions:u", 10), 0);
    assert_contains(tacho_counters_note(counters, 0), "split into 2 groups");
    check_estimates(counters, 10);
}

/* As beside the NMI watchdog: the kernel accepts the group, but can never place it. */
TEST(a_group_that_would_never_run_is_split)
{
    need_model(ONE_CORE_TYPE_AND_FREE_COUNTERS);
    int count = instruction_counters();
    struct tacho_counters *squatter = started("instructions:uD", 0);
    struct tacho_counters *counters = started(grouped("instructions:u", count), 0);
    assert_contains(tacho_counters_note(counters, 0), "split into 2 groups");
    check_estimates(counters, (size_t)count);
    tacho_counters_close(squatter);
}

TEST(a_pinned_event_without_a_counter_is_not_counted)
{
    need_model(ONE_CORE_TYPE_AND_FREE_COUNTERS);
    int count = instruction_counters() + 1;
    struct tacho_counters *counters = started(loose("instructions:uD", count), 0);
    struct tacho_reading now[MOST_EVENTS];
    run_instructions(10000);
    assert_int_equal(tacho_counters_read(counters, now, MOST_EVENTS), 0);
    int counted = 0, not_counted = 0;
    for (int i = 0; i < count; i++) {
        counted += now[i].status == TACHO_COUNTED;
        not_counted += now[i].status == TACHO_NOT_COUNTED;
    }
    assert_int_equal(counted, count - 1);
    assert_int_equal(not_counted, 1);
    tacho_counters_close(counters);
}

TEST(passes_count_everything_exactly)
{
    need_model(ONE_CORE_TYPE_AND_FREE_COUNTERS);
    size_t each = (size_t)instruction_counters(), count = 2 * each + 1;
    for (unsigned pass = 1; pass <= 3; pass++) {
        struct counter_set *set;
        struct counter_set_options options = {
            .sites = &EVENT_SITE_SELF, .site_count = 1, .pass = pass};
        assert_int_equal(
            counter_set_open_text(&set, loose("instructions:u", (int)count), &options, NULL), 0);
        assert_int_equal(counter_set_passes(set), 3);
        counter_set_switch(set, true);
        run_instructions(5000000);
        struct tacho_reading now[MOST_EVENTS];
        counter_set_read(set, now);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(counter_set_info(set, i)->pass, i / each + 1);
            assert_int_equal(now[i].status,
                             i / each + 1 == pass ? TACHO_COUNTED : TACHO_NOT_COUNTED);
            assert_in_range(now[i].value, now[i].status ? 5000000 : 0, 5001000);
        }
        counter_set_close(set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_reads_its_length_through_the_kernel),
        cmocka_unit_test(a_loop_reads_its_length_through_the_user_page),
        cmocka_unit_test(a_user_read_takes_few_instructions),
        cmocka_unit_test(a_user_read_makes_no_system_call),
        cmocka_unit_test(other_threads_and_children_read_through_the_kernel),
        cmocka_unit_test(a_stopped_set_keeps_its_count),
        cmocka_unit_test(three_groups_read_on_the_fly_never_go_backwards),
        cmocka_unit_test(twelve_events_take_turns_and_are_scaled),
        cmocka_unit_test(a_group_of_ten_is_split_and_counted),
        cmocka_unit_test(a_group_that_would_never_run_is_split),
        cmocka_unit_test(a_pinned_event_without_a_counter_is_not_counted),
        cmocka_unit_test(passes_count_everything_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
