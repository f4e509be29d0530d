/* A program built for PAPI, on our libpapi. A unit of its work is 10,000,000 instructions. */
#include <unistd.h>

#include "recorded.h"

enum { UNIT = 10000000 };

#define ANSWERS BUILD_DIR "/tests/workloads/papi_answers"
#define ON_OURS "LD_LIBRARY_PATH='" BUILD_DIR "/stand-ins' '" ANSWERS "' "

static void need_papi(void)
{
    need_pmu_vm();
    if (access(ANSWERS, X_OK) != 0)
        skip_because("libpapi-dev is not installed");
}

/* Both from 1. */
static uint64_t answer(const char *scene, int line, int column)
{
    char *script =
        text_format(ON_OURS "%s >out; awk 'NR == %d { print $%d }' out", scene, line, column);
    uint64_t number = number_from(script);
    free(script);
    return number;
}

TEST(a_preset_counts_user_mode_from_each_start)
{
    need_papi();
    assert_within(answer("counting PAPI_TOT_INS", 6, 1), 2 * UNIT, 0.1);
}

TEST(overflows_and_profiles_come_once_a_threshold)
{
    need_papi();
    need_model("skylake alderlake zen4");
    assert_int_equal(
        number_from(ON_OURS "overflowing PAPI_TOT_INS | awk 'NR > 1 && $1 == 30' | wc -l"), 2);
}

/* The model counts an event's code for each million instructions. */
TEST(a_derived_preset_follows_its_formula)
{
    need_papi();
    need_model("skylake");
    assert_within(answer("handed_over PAPI_DP_OPS", 1, 1), 20 * (0x1c7 + 2 * 0x4c7 + 4 * 0x10c7),
                  0.1);
    /* No one counter overflows for it, so a timer looks. The second threshold is at the very end.
     */
    assert_in_range(answer("overflowing PAPI_LST_INS", 2, 1), 1, 2);
}

TEST(too_many_events_conflict_unless_they_are_multiplexed)
{
    need_papi();
    need_model("skylake");
#define SIX "PAPI_BR_INS PAPI_L1_DCM PAPI_L2_TCM PAPI_L3_TCM PAPI_LD_INS PAPI_SR_INS"
    assert_int_equal(number_from(ON_OURS "counting " SIX " 2>&1 | grep -c 'limits: .*too few'"), 1);
    assert_within(answer("multiplexed " SIX, 1, 1), 10 * UNIT, 3);
}

TEST(a_thread_that_moves_between_core_types_is_counted_exactly)
{
    need_papi();
    need_model("alderlake");
    assert_int_equal(
        number_from(ON_OURS "moving PAPI_TOT_INS | awk '{ n = $1 - n } END { print n }'"),
        6 * UNIT);
    assert_within(answer("moving PAPI_LD_INS", 2, 1), 60 * 0x81d0, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_preset_counts_user_mode_from_each_start),
        cmocka_unit_test(overflows_and_profiles_come_once_a_threshold),
        cmocka_unit_test(a_derived_preset_follows_its_formula),
        cmocka_unit_test(too_many_events_conflict_unless_they_are_multiplexed),
        cmocka_unit_test(a_thread_that_moves_between_core_types_is_counted_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
