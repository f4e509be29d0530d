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

TEST(a_cpu_that_comes_online_is_noted)
{
    need_model("arm64 skylake");
    assert_int_equal(
        number_from(CPU_1(0) RECORD "sh -c '" CPU_1(1) "' 2>&1 | grep -c 'came online'"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_goes_offline_under_a_command),
        cmocka_unit_test(a_cpu_goes_offline_under_all_cpus),
        cmocka_unit_test(a_cpu_that_comes_online_is_noted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
