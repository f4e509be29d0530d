/* tacho record while CPUs come and go. */
#include "recorded.h"

#define CPU_1(state) "echo " #state " > /sys/devices/system/cpu/cpu1/online;"

TEST(a_cpu_goes_offline_under_a_command)
{
    need_model("arm64 skylake");
    /* The command is there before, and works after: only one emulated CPU keeps true time. */
    uint64_t samples = number_from(RECORD "-q -m 32M sh -c \"(sleep 0.1;" CPU_1(
        0) "echo) |" WORK "cue 300 >/dev/null\";" CPU_1(1) FOLDED SUM_OF(";on_cue;split;"));
    assert_in_range(samples, 200, 400);
}

TEST(a_cpu_goes_offline_under_all_cpus)
{
    need_model("arm64 skylake");
    uint64_t samples = number_from(RECORD "-q -m 32M -a -e cpu-clock sh -c \"" CPU_1(0) WORK
                                   "split 300\";" CPU_1(1) FOLDED SUM_OF(";main;split;"));
    assert_in_range(samples, 200, 400);
}

TEST(a_command_is_sampled_on_a_cpu_that_comes_online)
{
    need_model("arm64 skylake");
    uint64_t samples = number_from(CPU_1(0) RECORD "-q -m 32M sh -c \"" CPU_1(
        1) "taskset 2 " WORK "split 300\";" FOLDED SUM_OF(";main;split;"));
    assert_in_range(samples, 100, 600);
}

#define BUDGET_ON_ALL_CPUS(script) \
    "tacho stat -a -e cs --budget 'cs<1G' sh -c '" script "' 2>/dev/null && echo 0 || echo $?"

TEST(all_cpus_are_incomplete_without_one_that_came_online)
{
    need_model("arm64 skylake");
    assert_int_equal(number_from(BUDGET_ON_ALL_CPUS(CPU_1(0))), 0);
    assert_int_equal(number_from(BUDGET_ON_ALL_CPUS(CPU_1(1))), 3);
    assert_int_equal(number_from(BUDGET_ON_ALL_CPUS(CPU_1(0) CPU_1(1))), 3);
    assert_int_equal(number_from(BUDGET_ON_ALL_CPUS("true")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_goes_offline_under_a_command),
        cmocka_unit_test(a_cpu_goes_offline_under_all_cpus),
        cmocka_unit_test(a_command_is_sampled_on_a_cpu_that_comes_online),
        cmocka_unit_test(all_cpus_are_incomplete_without_one_that_came_online),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
