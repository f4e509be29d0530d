/* A chain of frame pointers skips the caller of a leaf that makes no frame. */
#include "recorded.h"

TEST(a_function_keeps_the_samples_of_its_frameless_callees)
{
#ifndef __aarch64__
    skip_because("only arm64 has the skipped caller in a register");
#endif
    const char *script =
        RECORD "-q -e page-faults:u -c 1 --call-graph fp --function visit '" BUILD_DIR
               "/tests/workloads/record_leaf' 200;" FOLDED SUM_OF(";main;visit;touch ");
    assert_int_equal(number_from(script), 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_keeps_the_samples_of_its_frameless_callees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
