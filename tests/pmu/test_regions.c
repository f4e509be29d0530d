/* Regions and totals that compete for the counters. */
#include "counted.h"

enum { INNER = 1000000, CALLS = 10 };

static void check_exact_regions(const struct result *result)
{
    VEC_EACH(event, &region_in(result, "inner")->events) {
        assert_int_equal(event->reading.status, TACHO_COUNTED);
        assert_in_range(event->min, INNER, INNER + 6000);
        assert_in_range(event->max, INNER, INNER + 6000);
    }
    VEC_EACH(event, &result->counts.events)
        assert_within(result_event_value(event), 3 * INNER * CALLS, 3);
    assert_int_equal(result->counts.events.len, instruction_counters());
}

static const char *every_counter(void)
{
    need_pmu_vm();
    need_pmu();
    return loose("instructions:u", instruction_counters());
}

TEST(regions_have_every_counter_and_totals_stay_right)
{
    struct result result = stat_as(AS_USER, "-e %s regions loops %d", every_counter(), INNER);
    check_exact_regions(&result);
    result_free(&result);
}

TEST(so_they_do_without_the_tool)
{
    char *command = text_format("TACHO_EVENTS=%s TACHO_OUTPUT=" RESULT_FILE " regions loops %d",
                                every_counter(), INNER);
    struct result result = result_made_by(AS_USER, command);
    free(command);
    check_exact_regions(&result);
    result_free(&result);
}

TEST(so_they_do_by_thread)
{
    struct result result =
        stat_as(AS_USER, "--per-thread -e %s regions loops %d", every_counter(), INNER);
    check_exact_regions(&result);
    VEC_EACH(event, &result.parts.at->counts.events)
        assert_within(result_event_value(event), 3 * INNER * CALLS, 3);
    result_free(&result);
}

TEST(slots_are_exact_in_a_region)
{
    need_model("sapphirerapids");
    struct result result =
        stat_as(AS_USER, "-e slots:u,topdown-retiring:u regions loops %d", INNER);
    const struct result_counts *inner = region_in(&result, "inner");
    assert_int_equal(event_in(inner, "slots:u")->reading.status, TACHO_COUNTED);
    assert_within(count_in(inner, "slots:u"), 12 * INNER * CALLS, 0.1);
    assert_within(count_in(inner, "topdown-retiring:u"), 0.4 * 12 * INNER * CALLS, 0.1);
    assert_within(count_in(&result.counts, "slots:u"), 12.0 * 3 * INNER * CALLS, 3);
    result_free(&result);
}

TEST(slots_are_exact_in_a_function)
{
    need_model("icelake sapphirerapids");
    struct result result = stat_as(AS_USER, "--topdown --function count_down probe_calls loop");
    const struct result_counts *function = region_in(&result, "count_down");
    VEC_EACH(event, &function->events)
        assert_int_equal(event->reading.status, TACHO_COUNTED);
    assert_within(count_in(function, "slots"), (on_model("icelake") ? 10 : 12) * 25 * 200001, 0.01);
    result_free(&result);
}

TEST(a_region_of_the_process_has_every_thread)
{
    need_pmu_vm();
    need_pmu();
    if (on_model(PENTIUM4))
        skip_because("its one counter of instructions cannot serve a process and its threads");
    struct result result = stat_as(AS_USER, "-e instructions:u,cycles:u team loop");
    const struct result_counts *all = region_in(&result, "all");
    assert_int_equal(event_in(all, "instructions:u")->reading.status, TACHO_COUNTED);
    assert_within(count_in(all, "instructions:u"), 4 * INNER, 1);
    assert_no_note_is_printed(&result);
    result_free(&result);
}

TEST(threads_side_by_side_draw_the_power_of_one_package)
{
    need_model("skylake");
    struct result result = stat_as(AS_ROOT, "-e power/energy-pkg/,instructions:u team loops");
    const struct result_event *energy = event_in(region_in(&result, "each"), "power/energy-pkg/");
    assert_true(energy->reading.flags & TACHO_READING_SHARED);
    assert_true(energy->summed > 3 * result_event_counts(energy));
    double seconds = result_find_region(&result, "each")->elapsed_ns / 1e9;
    assert_within(result_event_value(energy) / seconds, 10, 10);
    result_free(&result);
}

static void check_estimates(const struct result *result, const char *leaf, double each)
{
    double calls = result_find_region(result, leaf)->calls;
    size_t scaled = 0;
    VEC_EACH(event, &region_in(result, leaf)->events) {
        if (event->reading.status != TACHO_SCALED)
            continue;
        scaled++;
        double value = result_event_value(event);
        assert_within(event->exclusive, value, 0);
        assert_true(event->min <= value / calls && value / calls <= event->max);
        assert_within(value / calls, each, 25);
    }
    assert_true(scaled > 0);
}

TEST(estimates_agree_with_each_other)
{
    need_pmu_vm();
    const char *events = loose("instructions", instruction_counters() + 2);
    struct result result = stat_as(AS_ROOT, "-e %s regions loops %d", events, INNER);
    check_estimates(&result, "inner", INNER);
    result_free(&result);
    result = stat_as(AS_ROOT, "-e %s --function count_down probe_calls long-loop", events);
    check_estimates(&result, "count_down", 2000001);
    result_free(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_have_every_counter_and_totals_stay_right),
        cmocka_unit_test(so_they_do_without_the_tool),
        cmocka_unit_test(so_they_do_by_thread),
        cmocka_unit_test(slots_are_exact_in_a_region),
        cmocka_unit_test(slots_are_exact_in_a_function),
        cmocka_unit_test(a_region_of_the_process_has_every_thread),
        cmocka_unit_test(threads_side_by_side_draw_the_power_of_one_package),
        cmocka_unit_test(estimates_agree_with_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
