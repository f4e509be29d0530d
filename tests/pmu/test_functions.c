/* tacho stat --function and --start-at, on hardware counters. */
#include <stdio.h>
#include <unistd.h>

#include "counted.h"
#include "pmu.h"
#include "recorded.h"
#include "stat/result/json.h"
#include "support/memory.h"

enum { CALLS = 25, INSTRUCTIONS_A_CALL = 2 * 100000 + 1 };

static struct result count_as(const char *shell, const char *options, const char *workload)
{
    need_pmu();
    char *path = text_format("/tmp/tacho-test-%d.json", getpid());
    char *command =
        text_format("%s \"'%s/tacho' stat --format json -o %s -e instructions:u,page-faults "
                    "%s '%s'/tests/workloads/%s\"",
                    shell, BUILD_DIR, path, options, BUILD_DIR, workload);
    int status = system(command); /* NOLINT(cert-env33-c): the command is the test's own */
    free(command);
    assert_int_equal(status, 0);
    struct result result;
    assert_int_equal(result_load(&result, path, NULL), 0);
    unlink(path);
    free(path);
    return result;
}

static struct result count(const char *options, const char *workload)
{
    return count_as("sh -c", options, workload);
}

TEST(a_function_counts_its_own_instructions)
{
    struct result result = count("--function count_down", "probe_calls loop");
    const struct result_region *region = result_find_region(&result, "count_down");
    assert_int_equal(region->calls, CALLS);
    const struct result_event *instructions = &region->counts.events.at[0];
    /* x86 counts an instruction too many for each interrupt. */
    assert_in_range((uint64_t)instructions->min, INSTRUCTIONS_A_CALL,
                    INSTRUCTIONS_A_CALL + leeway(3, 20));
    assert_in_range(instructions->reading.value, (uint64_t)CALLS * INSTRUCTIONS_A_CALL,
                    (uint64_t)CALLS * (INSTRUCTIONS_A_CALL + leeway(20, 200)));
    result_free(&result);
}

TEST(a_uprobe_counts_the_same_instructions_as_a_breakpoint)
{
    need_pmu_vm();
    struct result by_uprobe = count("--function touch_forty", "probe_calls crowd");
    struct result by_breakpoint =
        count_as("su user -c", "--function touch_forty", "probe_calls plain");
    const struct result_event *a = by_uprobe.regions.at[0].counts.events.at;
    const struct result_event *b = by_breakpoint.regions.at[0].counts.events.at;
    assert_int_equal(a->min, a->max);
    assert_int_equal(a->min, b->min);
    assert_int_equal(a->max, b->max);
    result_free(&by_uprobe);
    result_free(&by_breakpoint);
}

TEST(threads_and_recursion_count_each_page_once)
{
    static const char *const cases[][2] = {
        {"--function touch_forty", "probe_calls threads"},
        {"--function touch_recursively", "probe_calls recursive"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct result result = count(cases[i][0], cases[i][1]);
        assert_int_equal(result.regions.at[0].calls, CALLS);
        assert_in_range(result.regions.at[0].counts.events.at[1].reading.value, 1000, 1002);
        result_free(&result);
    }
}

TEST(a_handler_that_rejoins_the_caller_is_no_return)
{
    static const char *const cases[][2] = {{"--function touch_or_jump", "probe_calls longjmp"},
                                           {"--function solver::step", "probe_throws rejoin"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct result result = count(cases[i][0], cases[i][1]);
        assert_int_equal(result.regions.at[0].calls, 20);
        assert_in_range(result.regions.at[0].counts.events.at[1].reading.value, 800, 802);
        result_free(&result);
    }
}

TEST(the_gate_holds_what_lies_between_two_functions)
{
    struct result result = count("--start-at count_down --stop-at puts", "probe_calls loop");
    assert_in_range(result.counts.events.at[0].reading.value, (uint64_t)CALLS * INSTRUCTIONS_A_CALL,
                    (uint64_t)CALLS * (INSTRUCTIONS_A_CALL + 1000));
    result_free(&result);
}

TEST(a_functions_slots_are_exact_and_so_are_the_totals)
{
    need_model("icelake sapphirerapids");
    struct result result = stat_as(AS_USER, "--topdown --function count_down probe_calls loop");
    const struct result_event *slots = result_find_event(&result.regions.at[0].counts, "slots");
    uint64_t expected = (uint64_t)CALLS * INSTRUCTIONS_A_CALL * 2 * (on_model("icelake") ? 5 : 6);
    assert_int_equal(slots->reading.status, TACHO_COUNTED);
    assert_in_range(slots->reading.value, expected, expected + expected / 1000);
    assert_in_range(result_find_event(&result.counts, "slots")->reading.value, expected,
                    expected + expected / 5);
    result_free(&result);
}

TEST(short_threads_have_exact_rows)
{
    need_pmu_vm();
    const char *events = loose("instructions:u", MIN(instruction_counters(), 4));
    struct result result = stat_as(AS_USER, "--per-thread -e %s probe_calls crowd", events);
    assert_int_equal(result.parts.len, 81);
    for (size_t i = 0; i < result.counts.events.len; i++) {
        uint64_t sum = 0;
        VEC_EACH(part, &result.parts) {
            assert_int_equal(part->counts.events.at[i].reading.status, TACHO_COUNTED);
            sum += part->counts.events.at[i].reading.value;
        }
        assert_int_equal(sum, result.counts.events.at[i].reading.value);
        uint64_t one = result.parts.at[40].counts.events.at[i].reading.value;
        assert_in_range(result.parts.at[80].counts.events.at[i].reading.value, one / 2, one * 2);
    }
    result_free(&result);
}

TEST(a_multiplexed_leaf_keeps_its_figures_in_order)
{
    need_pmu_vm();
    /* Long enough for some 25 turns. In three, it may be that no event gets one. */
    struct result result = stat_as(AS_USER, "-e %s --function count_down probe_calls long-loop",
                                   loose("instructions:u", instruction_counters() + 2));
    size_t scaled = 0;
    VEC_EACH(event, &result.regions.at[0].counts.events) {
        double sum = result_event_counts(event);
        if (event->reading.status != TACHO_SCALED)
            continue;
        scaled++;
        assert_true(event->exclusive == sum);
        assert_true(event->min <= sum / CALLS && sum / CALLS <= event->max);
    }
    assert_true(scaled > 0);
    result_free(&result);
}

/* arm64 has a way of its own to restart a call. */
TEST(only_a_handler_ends_a_wait)
{
    need_model("arm64");
#define WAIT(how, check)                                                              \
    number_from("su user -c 'tacho stat -e page-faults -o /dev/null --function work " \
                "probe_server " how " 1000' | awk 'END { print " check " }'")
    assert_in_range(WAIT("wait", "$1 == 0 ? $2 : 0"), 1000, 1400);
    assert_in_range(WAIT("alarm", "$1 == -4 ? $2 : 0"), 300, 950);
}

TEST(a_signal_fails_no_prctl_call)
{
    need_model("arm64");
    assert_int_equal(number_from("tacho stat -o /dev/null -e page-faults gate_timer_static 20000"),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_counts_its_own_instructions),
        cmocka_unit_test(a_uprobe_counts_the_same_instructions_as_a_breakpoint),
        cmocka_unit_test(threads_and_recursion_count_each_page_once),
        cmocka_unit_test(a_handler_that_rejoins_the_caller_is_no_return),
        cmocka_unit_test(the_gate_holds_what_lies_between_two_functions),
        cmocka_unit_test(a_functions_slots_are_exact_and_so_are_the_totals),
        cmocka_unit_test(a_signal_fails_no_prctl_call),
        cmocka_unit_test(only_a_handler_ends_a_wait),
        cmocka_unit_test(short_threads_have_exact_rows),
        cmocka_unit_test(a_multiplexed_leaf_keeps_its_figures_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
