/* Metrics and comparisons on the emulated PMU, where every instruction takes two cycles. */
#include <jansson.h>
#include <stdio.h>

#include "base/text.h"
#include "pmu.h"

#define TACHO BUILD_DIR "/tacho"
#define LOOP BUILD_DIR "/tests/workloads/regions plain_loop "

static json_t *output_of(const char *command)
{
    need_pmu_vm();
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the command is the test's own */
    json_t *document = json_loadf(output, 0, NULL);
    assert_int_equal(pclose(output), 0);
    return document;
}

static json_t *metric_in(const json_t *object, const char *name)
{
    size_t i;
    json_t *metric;
    json_array_foreach(json_object_get(object, "metrics"), i, metric)
        if (text_equal(json_string_value(json_object_get(metric, "name")), name))
            return metric;
    fail_msg("there is no %s", name);
    return NULL;
}

static double number_in(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

TEST(ipc_and_topdown_come_from_real_counters)
{
    need_model("arm64");
    json_t *result = output_of(TACHO " stat --format json -o - -M IPC --topdown " LOOP "100000000");
    assert_float_equal(number_in(metric_in(result, "IPC"), "value"), 0.5, 0.01);
    assert_float_equal(number_in(metric_in(result, "CPI"), "value"), 2, 0.04);
    assert_float_equal(number_in(metric_in(result, "not stalled"), "value"), 100, 0.01);
    json_decref(result);
}

TEST(two_percent_more_instructions_are_found)
{
    need_model("arm64 zen2");
    json_t *comparison = output_of(TACHO " compare --format json --runs 3 -e instructions:u '" LOOP
                                         "50000000' '" LOOP "51000000'");
    const json_t *second = json_array_get(json_object_get(comparison, "commands"), 1);
    const json_t *change = json_object_get(metric_in(second, "instructions:u"), "change");
    assert_float_equal(number_in(change, "ratio"), 1.02, 0.001);
    assert_string_equal(json_string_value(json_object_get(change, "verdict")), "worse");
    json_decref(comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ipc_and_topdown_come_from_real_counters),
        cmocka_unit_test(two_percent_more_instructions_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
