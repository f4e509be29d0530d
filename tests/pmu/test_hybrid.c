/* A CPU with two types of core: CPU 0 is a P-core, and CPU 1 an E-core. */
#include "counted.h"

enum { P_CORE, E_CORE, EVENTS = 12, LOOP = 30000000 };

#define ON_BOTH \
    "sh -c 'taskset 1 regions plain_loop 10000000; taskset 2 regions plain_loop 20000000'"

static struct tacho_counters *started(const char *events)
{
    struct tacho_counters *counters;
    assert_int_equal(tacho_counters_open(&counters, events, NULL, NULL), 0);
    assert_int_equal(tacho_counters_start(counters), 0);
    return counters;
}

/* The run begins on either type of core. One such event alone gives the truth. */
TEST(twelve_events_of_one_core_type_are_scaled)
{
    need_model("alderlake");
    for (int from = P_CORE; from <= E_CORE; from++) {
        struct result results[2];
        for (int many = 0; many <= 1; many++) {
            move_to_cpu(from);
            results[many] = stat_as(AS_ROOT, "-e %s taskset 2 regions plain_loop %d",
                                    loose("cpu_atom/instructions/", many ? EVENTS : 1), LOOP);
        }
        const struct tacho_reading *truth = &results[0].counts.events.at->reading;
        assert_int_equal(truth->status, TACHO_COUNTED);
        assert_within(truth->value, LOOP, 15);
        VEC_EACH(event, &results[1].counts.events) {
            assert_int_equal(event->reading.status, TACHO_SCALED);
            assert_within(event->reading.value, truth->value, 2);
        }
        result_free(&results[0]);
        result_free(&results[1]);
    }
}

/* A branch in every 20 instructions. */
static void run_few_branches(uint64_t instructions)
{
    for (uint64_t turns = instructions / 20; turns; turns--)
        __asm__ volatile(".rept 18; nop; .endr");
}

static void branch_unevenly(void)
{
    move_to_cpu(P_CORE);
    run_instructions(LOOP);
    move_to_cpu(E_CORE);
    run_few_branches(LOOP);
}

/* The types hold groups of different sizes, so an event has a counter for different shares of their
 * time. Scaled as one, they would give 16% too much. */
TEST(each_core_type_is_scaled_by_its_own_time)
{
    need_model("alderlake");
    struct tacho_counters *counters = started(loose("branches:u", EVENTS));
    struct tacho_reading once[EVENTS], twice[EVENTS];
    branch_unevenly();
    tacho_counters_read(counters, once, EVENTS);
    branch_unevenly();
    tacho_counters_read(counters, twice, EVENTS);
    tacho_counters_close(counters);
    for (size_t i = 0; i < EVENTS; i++) {
        assert_int_equal(once[i].status, TACHO_SCALED);
        assert_within(once[i].value, LOOP / 2.0 + LOOP / 20.0, 6);
        assert_within(tacho_reading_between(&once[i], &twice[i]).value, LOOP / 2.0 + LOOP / 20.0,
                      6);
    }
}

TEST(so_it_is_in_a_region)
{
    need_model("alderlake");
    struct result result = stat_as(AS_USER, "-e %s " BUILD_DIR "/tests/pmu/test_hybrid region",
                                   loose("branches:u", EVENTS));
    VEC_EACH(event, &region_in(&result, "uneven")->events) {
        assert_within(result_event_value(event), 2 * (LOOP / 2.0 + LOOP / 20.0), 6);
        assert_within(event->exclusive, result_event_value(event), 0);
    }
    result_free(&result);
}

TEST(events_that_fit_are_exact_across_core_types)
{
    need_model("alderlake");
    struct result result = stat_as(
        AS_USER, "-e instructions:u,cpu_core/instructions/u,cpu_atom/instructions/u " ON_BOTH);
    const struct result_event *events = result.counts.events.at;
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(events[i].reading.status, TACHO_COUNTED);
    assert_int_equal(events[0].reading.value, events[1].reading.value + events[2].reading.value);
    assert_within(events[2].reading.value, 20000000, 2);
    assert_no_note_is_printed(&result);
    result_free(&result);
}

/* Only the P-cores count these misses. The model counts an event's code in a million instructions.
 */
TEST(a_ratio_keeps_to_the_core_types_that_have_both_events)
{
    need_model("alderlake");
    static const char *const ways[] = {"", "-a", "-r 2", "-dd"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct result result =
            stat_as(AS_ROOT, "%s -e {L1-dcache-loads,L1-dcache-load-misses} " ON_BOTH, ways[i]);
        assert_within(ratio_in(&result.counts, "L1d miss rate"), 100.0 * 0xe124 / 0x81d0, 1);
        assert_contains(note_in(&result, "some-core-types"), "only on cpu_core (CPUs 0)");
        result_free(&result);
    }
}

TEST(a_core_type_that_was_never_used_is_named)
{
    need_model("alderlake");
    move_to_cpu(P_CORE);
    struct result result = stat_as(AS_USER, "-e cpu_atom/instructions/ true");
    assert_int_equal(result.counts.events.at->reading.status, TACHO_NOT_COUNTED);
    assert_contains(note_in(&result, "other-core-type"), "never ran on cpu_atom (CPUs 1)");
    assert_string_equal(note_in(&result, "not-counted"), "");
    result_free(&result);
}

/* Cycles and six more fill an E-core, where the watchdog has the counter of cycles. */
TEST(a_group_is_fitted_to_the_other_core_type_too)
{
    need_model("alderlake");
    move_to_cpu(P_CORE);
    struct result result = stat_as(AS_USER, "-e {cycles,%s} taskset 2 regions plain_loop %d",
                                   loose("branches", 6), LOOP);
    assert_within(count_in(&result.counts, "branches"), LOOP / 2.0, 10);
    assert_within(count_in(&result.counts, "cycles"), 2 * LOOP, 10);
    assert_true(result_event_share_running(result.counts.events.at) > 0.25);
    result_free(&result);
}

TEST(reads_go_through_the_kernel)
{
    need_model("alderlake");
    move_to_cpu(P_CORE);
    struct tacho_counters *counters = started("cpu_core/instructions/u");
    struct tacho_event_info info;
    tacho_counters_describe(counters, 0, &info);
    tacho_counters_close(counters);
    assert_int_equal(info.path, TACHO_READ_SYSCALL);
}

TEST(a_recording_shows_both_core_types)
{
    need_model("alderlake");
    const char *stacks = printed_by(
        AS_USER, 0,
        "cd \\$(mktemp -d) && tacho record -q sh -c 'taskset 1 regions plain_loop 20000000; "
        "taskset 2 probe_calls loop' && tacho report --format folded");
    assert_contains(stacks, ";plain_loop");
    assert_contains(stacks, ";count_down");
}

/* With an argument, it is the program that a test measures. */
int main(int argc, char **argv UNUSED)
{
    for (int call = 0; argc > 1 && call < 2; call++) {
        TACHO_REGION("uneven");
        branch_unevenly();
    }
    if (argc > 1)
        return 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twelve_events_of_one_core_type_are_scaled),
        cmocka_unit_test(each_core_type_is_scaled_by_its_own_time),
        cmocka_unit_test(so_it_is_in_a_region),
        cmocka_unit_test(events_that_fit_are_exact_across_core_types),
        cmocka_unit_test(a_ratio_keeps_to_the_core_types_that_have_both_events),
        cmocka_unit_test(a_core_type_that_was_never_used_is_named),
        cmocka_unit_test(a_group_is_fitted_to_the_other_core_type_too),
        cmocka_unit_test(reads_go_through_the_kernel),
        cmocka_unit_test(a_recording_shows_both_core_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
