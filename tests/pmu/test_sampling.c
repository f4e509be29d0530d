/* What tacho record asks of particular drivers and kernels. */
#include <sys/utsname.h>

#include "counted.h"

#define IN_NEW_FOLDER "cd \\$(mktemp -d) && "

TEST(branch_records_give_stacks_to_tacho_and_to_perf)
{
    need_model("skylake sapphirerapids");
    const char *output =
        printed_by(AS_USER, 0,
                   IN_NEW_FOLDER
                   "tacho record -q --call-graph lbr record_work split 30 && "
                   "tacho report --format folded && perf script --no-inline -F ip,sym | head -300");
    assert_contains(output, ";main;split;alpha;burn");
    assert_null(strstr(output, ";burn;split"));
    assert_null(strstr(output, ";alpha;_start"));
    assert_contains(output, " alpha\n");
}

TEST(a_lack_of_branch_records_is_named)
{
    need_model("zen2 zen4 arm64");
    assert_contains(printed_by(AS_USER, 125, IN_NEW_FOLDER "tacho record --call-graph lbr true"),
                    on_model("zen4") ? "but not as a call stack" : "keeps no such records");
}

TEST(a_top_down_event_is_read_and_not_sampled)
{
    need_model("icelake");
    assert_contains(printed_by(AS_USER, 125, IN_NEW_FOLDER "tacho record -e topdown-retiring true"),
                    "'{topdown-retiring,cycles}:S'");
    const char *slots = printed_by(
        AS_USER, 0,
        IN_NEW_FOLDER "tacho record -q -c 200000 -e '{topdown-retiring,cycles}:S' regions "
                      "plain_loop 10000000 && perf script -G -F event,period | "
                      "awk '/retiring/ { n += \\$1 } END { print n }'");
    assert_within(last_number(slots), 0.4 * 10 * 10000000, 5);
}

TEST(a_leader_reads_its_group_on_any_kernel)
{
    need_model("alderlake");
    need_pmu();
    struct utsname system;
    uname(&system);
    const char *output =
        printed_by(AS_USER, 0,
                   IN_NEW_FOLDER "tacho record -q -c 200000 -e '{cycles,instructions}:S' regions "
                                 "plain_loop 10000000 && perf script -G -F event,period | "
                                 "awk '/instructions/ { n += \\$1 } END { print n }'");
    const char *note = strstr(output, "takes Linux 6.12");
    assert_int_equal(note != NULL, text_starts_with(system.release, "6.1."));
    assert_within(last_number(output), 10000000, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branch_records_give_stacks_to_tacho_and_to_perf),
        cmocka_unit_test(a_lack_of_branch_records_is_named),
        cmocka_unit_test(a_top_down_event_is_read_and_not_sampled),
        cmocka_unit_test(a_leader_reads_its_group_on_any_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
