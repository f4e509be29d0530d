/* tacho record on hardware counters. */
#include "recorded.h"

TEST(cycles_are_the_default_and_their_stacks_are_whole)
{
    need_sampling_on_cycles();
    uint64_t samples =
        number_from(RECORD "-q" WORK "split 90; perf evlist | grep -q cycles;" FOLDED SUM_OF(
            ";_start;.*;main;split;alpha;burn"));
    assert_in_range(samples, 30, 120);
}

/* The handler has a fifth of the CPU time, of which some goes to the kernel. */
TEST(short_threads_get_their_share_of_cycles)
{
    need_sampling_on_cycles();
    uint64_t percent = number_from(
        RECORD "-q '" BUILD_DIR "/tests/workloads/unusual' serve 400;" FOLDED
               " --show-total-period | awk '{ all += $NF } /handle_request/ { n += $NF } "
               "END { print int(100 * n / all) }'");
    assert_in_range(percent, 12, 24);
}

TEST(perf_sees_the_same_callers)
{
    need_sampling_on_cycles();
    uint64_t difference =
        number_from(RECORD "-q -e cycles:u -c 1000000" WORK "split 30; ours=$(" FOLDED SUM_OF(
            ";alpha;") ");"
                       "perfs=$(perf script --no-inline -F ip,sym | grep -c ' alpha$');"
                       "echo $((ours - perfs))");
    assert_int_equal(difference, 0);
}

TEST(a_fixed_period_gives_the_known_count)
{
    need_pmu_vm();
    need_sampling_on_cycles();
    /* 25 calls of 200,001 instructions, at two cycles each. */
    uint64_t samples =
        number_from(RECORD "-q -e cycles:u -c 100000 --function count_down '" BUILD_DIR
                           "/tests/workloads/probe_calls' loop >/dev/null;" FOLDED SUM_OF("."));
    assert_in_range(samples, 97, 103);
}

TEST(a_leader_reads_the_instructions_of_its_group)
{
    need_pmu_vm();
    need_sampling_on_cycles();
    uint64_t instructions = number_from(
        RECORD "-q -i -e '{cycles,instructions}:Su' -c 100000 '" BUILD_DIR
               "/tests/workloads/probe_calls' loop >/dev/null; perf script -G -F event,period | "
               "awk '/instructions/ { n += $1 } END { print n }'");
    assert_in_range(instructions, 4900000, 5500000);
}

TEST(throttling_is_noted)
{
    need_model("arm64 skylake zen4");
    assert_int_equal(number_from("sysctl -qw kernel.perf_cpu_time_max_percent=25 "
                                 "kernel.perf_event_max_sample_rate=500;" RECORD "-c 100000" WORK
                                 "split 30 2>&1 | grep -c 'kernel throttled'"),
                     1);
}

/* The shortest walk is through 13 rooms, and the last of a walk makes no frame. */
TEST(frame_pointers_do_not_skip_the_caller_of_a_leaf)
{
    need_model("arm64");
    const char *recorders[] = {RECORD, "perf record -N --no-bpf-event "};
    for (size_t i = 0; i < COUNT_OF(recorders); i++) {
        char *script = text_format(
            "%s -q -o perf.data -e page-faults:u -c 1 --call-graph fp '%s' 500; %s | "
            "grep ';room_[0-9]* ' | awk '{ print gsub(/room_/, x) }' | sort -n | head -1",
            recorders[i], BUILD_DIR "/tests/workloads/report_maze", FOLDED);
        assert_int_equal(number_from(script), 13);
        free(script);
    }
}

#define TACHO_TOOL " '" BUILD_DIR "/tacho' "
#define CALLS " '" BUILD_DIR "/tests/workloads/probe_calls' loop >/dev/null;"

/* Each call of count_down takes its one branch 100,000 times but for the last. */
TEST(branch_records_show_the_loop)
{
    need_model("skylake icelake sapphirerapids zen4");
    uint64_t percent = number_from(
        RECORD "-q -b -e cycles:u -c 100000" CALLS FOLDED " | grep -q 'main;.*count_down';"
               "perf script -F brstack > perfs;" TACHO_TOOL
               "script -F brstack | cmp - perfs;" TACHO_TOOL
               "annotate count_down | grep -q '(100%).* jne ';" TACHO_TOOL
               "report -b -q | awk '/count_down.*count_down/ { print int($1); exit }'");
    assert_in_range(percent, 80, 100);
}

TEST(a_branch_filter_keeps_only_its_kind)
{
    need_model("skylake icelake sapphirerapids");
    uint64_t calls = number_from(
        RECORD
        "-q -j any_call,u -e cycles:u,page-faults -c 100000" CALLS TACHO_TOOL
        "report -b -q --sort symbol > rows; test $(grep -c 'count_down.*count_down' rows) = 0;"
        "awk '$NF == \"count_down\" { print $2; exit }' rows | tr -d ,");
    assert_true(calls > 100);
}

TEST(the_kernel_is_annotated_from_its_memory)
{
    need_pmu_vm();
    uint64_t calls = number_from(
        RECORD
        "-q -e cpu-clock:k -F 5000 dd if=/dev/zero of=/dev/null count=5000 2>/dev/null;" TACHO_TOOL
        "annotate --percent-limit 3 > code 2> notes; test $(grep -c 'Code in' notes) = 0;"
        "grep -q ' ret\\|return_thunk' code; grep -cE ' (call|bl) 0xffff[0-9a-f]* <[a-z_0-9.]*>' "
        "code");
    assert_true(calls > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cycles_are_the_default_and_their_stacks_are_whole),
        cmocka_unit_test(short_threads_get_their_share_of_cycles),
        cmocka_unit_test(perf_sees_the_same_callers),
        cmocka_unit_test(a_fixed_period_gives_the_known_count),
        cmocka_unit_test(a_leader_reads_the_instructions_of_its_group),
        cmocka_unit_test(branch_records_show_the_loop),
        cmocka_unit_test(a_branch_filter_keeps_only_its_kind),
        cmocka_unit_test(the_kernel_is_annotated_from_its_memory),
        cmocka_unit_test(throttling_is_noted),
        cmocka_unit_test(frame_pointers_do_not_skip_the_caller_of_a_leaf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
