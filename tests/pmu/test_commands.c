/* Each command as it is first typed: as root and unprivileged, with the watchdog on and off. */
#include "counted.h"

/* As root, one interrupt can add 100,000 instructions to a region. */
enum { LOOP = 12000000, INNER = 800000, CALLS = 10 };

static void in_every_setting(void (*check)(const char *shell))
{
    need_pmu_vm();
    for (int watchdog = on_model("arm64"); watchdog <= 1; watchdog++) {
        set_watchdog(watchdog);
        check(AS_ROOT);
        check(AS_USER);
    }
}

/* Loading the program adds up to a million instructions, most of them in the kernel. */
static void check_stat(const char *shell)
{
    struct result result = stat_as(shell, "regions plain_loop %d", LOOP);
    const struct result_counts *counts = &result.counts;
    assert_no_note_is_printed(&result);
    assert_within(count_in(counts, "instructions"), LOOP, 15);
    assert_within(count_in(counts, "cycles"), 2 * LOOP, 15);
    if (!*note_in(&result, "every-mode"))
        assert_within(ratio_in(counts, "IPC"), 0.5, 0.1);
    if (!on_model("arm64")) {
        assert_within(count_in(counts, "branches"), LOOP / 2.0, 15);
        assert_within(ratio_in(counts, "branch miss rate"), 2, 0.1);
    }
    if (!on_model(PENTIUM4))
        assert_int_equal(event_in(counts, "instructions")->reading.status, TACHO_COUNTED);
    result_free(&result);
}

TEST(stat_gives_the_known_counts_and_no_note)
{
    in_every_setting(check_stat);
}

/* The Pentium 4 cannot count the default events all at once. */
static const char *events_that_fit(void)
{
    return on_model(PENTIUM4) ? "-e instructions,branches" : "";
}

static void check_part(const struct result_counts *counts, double instructions, double percent)
{
    assert_int_equal(event_in(counts, "instructions")->reading.status, TACHO_COUNTED);
    assert_within(count_in(counts, "instructions"), instructions, percent);
    if (!on_model(PENTIUM4))
        assert_within(ratio_in(counts, "IPC"), 0.5, 1);
    if (!on_model("arm64"))
        assert_within(count_in(counts, "branches"), instructions / 2, percent);
}

static void check_regions(const char *shell)
{
    struct result result = stat_as(shell, "%s regions loops %d", events_that_fit(), INNER);
    check_part(region_in(&result, "inner"), CALLS * INNER, 8);
    check_part(region_in(&result, "outer"), 3 * CALLS * INNER, 8);
    assert_in_range(count_in(&result.counts, "instructions"), 3 * CALLS * INNER, 5 * CALLS * INNER);
    assert_no_note_is_printed(&result);
    result_free(&result);
}

TEST(regions_are_exact)
{
    in_every_setting(check_regions);
}

static void check_function(const char *shell)
{
    struct result result =
        stat_as(shell, "%s --function count_down probe_calls long-loop", events_that_fit());
    check_part(region_in(&result, "count_down"), 25 * 2000001, 8);
    result_free(&result);
}

TEST(a_function_is_exact)
{
    in_every_setting(check_function);
}

static void check_threads(const char *shell)
{
    struct result result =
        stat_as(shell, "%s --per-thread regions plain_loop %d", events_that_fit(), LOOP);
    assert_int_equal(result.parts.len, 1);
    check_part(&result.parts.at->counts, LOOP, 15);
    result_free(&result);
}

TEST(a_thread_is_exact)
{
    in_every_setting(check_threads);
}

/* The loop takes 24 ms, or up to twice that while the recorder is busy on a second CPU. */
static void check_record(const char *shell)
{
    const char *samples = printed_by(
        shell, 0,
        "cd \\$(mktemp -d) && taskset 1 tacho record -q regions plain_loop 12000000 && "
        "tacho report -q --format folded | awk '/plain_loop/ { n += \\$NF } END { print n }'");
    if (last_number(samples) < 18 || last_number(samples) > 40)
        fail_msg("the loop has these samples: %s", samples);
}

TEST(record_finds_the_loop)
{
    in_every_setting(check_record);
}

static void check_list_and_doctor(const char *shell)
{
    const char *output = printed_by(shell, 0, "tacho list --format csv hardware");
    assert_contains(output, text_equal(shell, AS_ROOT) ? "\ninstructions,hardware,yes"
                                                       : "\ninstructions,hardware,user-mode");
    output = printed_by(shell, 0, "tacho doctor");
    assert_contains(output, "ok       counters");
    assert_null(strstr(output, "blocked"));
}

TEST(list_and_doctor_find_the_counters)
{
    in_every_setting(check_list_and_doctor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_gives_the_known_counts_and_no_note),
        cmocka_unit_test(regions_are_exact),
        cmocka_unit_test(a_function_is_exact),
        cmocka_unit_test(a_thread_is_exact),
        cmocka_unit_test(record_finds_the_loop),
        cmocka_unit_test(list_and_doctor_find_the_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
