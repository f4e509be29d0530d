/* Deep top-down and the machine's metrics on the x86 models, whose shares and power are known. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "pmu.h"
#include "stat/result/json.h"
#include "support/memory.h"

#define LOOP " " BUILD_DIR "/tests/workloads/regions plain_loop "
#define INTEL_FILES " --events-dir $TACHO_TEST_DATA/events/intel-perfmon"
#define RESULT "/tmp/topdown.json"

static void run(const char *command)
{
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): the command is the test's own */
}

static struct result stat_of(const char *words)
{
    char *command = text_format("tacho stat --format json -o " RESULT " %s", words);
    run(command);
    free(command);
    struct result result;
    assert_int_equal(result_load(&result, RESULT, NULL), 0);
    return result;
}

static double value_of(const struct result *result, const char *name)
{
    char *full = text_format(
        "%s%s", on_model("alderlake") && !strstr(name, "power") ? "cpu_core/" : "", name);
    const struct result_metric *metric = result_find_metric(&result->counts, full);
    free(full);
    if (!metric || isnan(metric->value))
        fail_msg("%s is unknown", name);
    return metric ? metric->value : NAN;
}

static void need_intel_files(void)
{
    need_model("skylake sapphirerapids alderlake");
    move_to_cpu(0);
    const char *data = getenv("TACHO_TEST_DATA");
    if (!data || !*data)
        skip_because("TACHO_TEST_DATA does not name a folder of reference data");
}

static void assert_no_notes(const struct result *result)
{
    VEC_EACH(note, &result->notes.list)
        if (note->weight >= NOTE_CAVEAT)
            fail_msg("%s", note->text);
}

TEST(every_event_of_six_levels_gets_a_counter)
{
    need_intel_files();
    struct result result = stat_of("--td-level 6" INTEL_FILES LOOP "150000000");
    VEC_EACH(event, &result.counts.events)
        if (!text_starts_with(event->name, "cpu_atom") && isnan(result_event_value(event)))
            fail_msg("%s was not counted", event->name);
    assert_float_equal(value_of(&result, "memory bound"), 23.5, 0.5);
    result_free(&result);
}

TEST(a_drill_is_exact_and_its_command_records)
{
    need_intel_files();
    struct result result = stat_of("--topdown --drill" INTEL_FILES LOOP "5000000");
    VEC_EACH(event, &result.counts.events)
        assert_int_not_equal(event->reading.status, TACHO_SCALED);
    assert_float_equal(value_of(&result, "memory bound"), 23.5, 0.5);
    assert_true(value_of(&result, "L1 bound") >= 0);
    assert_no_notes(&result);
    size_t commands = 0;
    VEC_EACH(metric, &result.counts.metrics)
        if (metric->locate) {
            char *command = text_format("cd /tmp && %s", metric->locate);
            run(command);
            free(command);
            commands++;
        }
    assert_int_equal(commands, 1);
    result_free(&result);
}

TEST(a_drill_follows_a_function)
{
    need_model("sapphirerapids");
    need_intel_files();
    struct result result = stat_of("--drill --function main" INTEL_FILES LOOP "5000000");
    struct result function = {.counts = result.regions.at[0].counts};
    assert_float_equal(value_of(&function, "memory bound"), 23.5, 0.5);
    assert_true(value_of(&function, "L1 bound") >= 0);
    result_free(&result);
}

TEST(two_levels_on_a_hybrid_cpu_need_no_note)
{
    need_model("alderlake");
    move_to_cpu(0);
    struct result result = stat_of("--td-level 2" LOOP "5000000");
    assert_float_equal(value_of(&result, "fetch latency"), 11.8, 0.2);
    assert_no_notes(&result);
    result_free(&result);
}

TEST(the_package_draws_10_watts)
{
    need_model("skylake icelake sapphirerapids alderlake");
    struct result result = stat_of("-a --per-socket -M energy" LOOP "50000000");
    assert_float_equal(value_of(&result, "package power"), 10, 0.2);
    assert_string_equal(result.parts.at[0].name, "S0");
    result_free(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_of_six_levels_gets_a_counter),
        cmocka_unit_test(a_drill_is_exact_and_its_command_records),
        cmocka_unit_test(a_drill_follows_a_function),
        cmocka_unit_test(two_levels_on_a_hybrid_cpu_need_no_note),
        cmocka_unit_test(the_package_draws_10_watts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
