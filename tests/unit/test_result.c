/* Saved results, budgets on them, and the metrics beside their events. */
#include <math.h>

#include "budgets.h"
#include "stat/metric/builtin.h"
#include "stat/result/budget.h"
#include "stat/result/json.h"
#include "support/memory.h"
#include "testing.h"

static char *path_of_format(const char *name)
{
    return text_format("%.*s../formats/%s", (int)(basename(__FILE__) - __FILE__), __FILE__, name);
}

static struct result saved(const char *name)
{
    struct result result;
    char *path = path_of_format(name);
    assert_int_equal(result_load(&result, path, NULL), 0);
    free(path);
    return result;
}

static struct result version_1(void)
{
    return saved("stat-1.json");
}

static json_t *json_of_format(const char *name)
{
    char *path = path_of_format(name);
    json_t *document = json_load_file(path, JSON_DECODE_INT_AS_REAL, NULL);
    free(path);
    return document;
}

/* Frees both. */
static void assert_written_as(struct result *result, json_t *expected)
{
    FILE *file = must_have(tmpfile());
    result_write_json(result, file);
    rewind(file);
    json_t *written = json_loadf(file, JSON_DECODE_INT_AS_REAL, NULL);
    assert_int_equal(json_object_del(written, "note_ids"), 0);
    assert_true(json_equal(written, expected));
    json_decref(written);
    json_decref(expected);
    fclose(file);
    result_free(result);
}

TEST(version_1_is_read_whole_and_its_sum_gets_its_name)
{
    struct result result = version_1();
    assert_true(result_event_value(result_find_event(&result.counts, "page-faults")) == 1000);
    assert_true(isnan(result_event_value(result_find_event(&result.counts, "cycles"))));
    json_t *expected = json_of_format("stat-1.json");
    json_t *region = json_array_get(json_object_get(expected, "regions"), 0);
    json_object_set(region, "thread_ns", json_object_get(region, "elapsed_ns"));
    json_object_del(region, "elapsed_ns");
    assert_written_as(&result, expected);
}

TEST(a_result_with_threads_is_read_and_written_unchanged)
{
    struct result result = saved("stat-1-threads.json");
    assert_written_as(&result, json_of_format("stat-1-threads.json"));
}

/* Against the version 1 file, with 1,020 page faults in place of its 1,000. */
static void assert_verdict(const char *text, const char *sentence)
{
    struct budgets budgets = {.baseline = NEW(struct result)};
    struct result result = version_1();
    struct budget_findings findings = {0};
    *budgets.baseline = version_1();
    result.counts.events.at[1].reading.value = 1020;
    assert_int_equal(budgets_add(&budgets, text, NULL), 0);
    if (budgets_check(&budgets, &result, &findings) != !sentence)
        fail_msg("%s %s", text, sentence ? "holds" : findings.broken.list.at[0].text);
    if (sentence)
        assert_contains(findings.broken.list.at[0].text, sentence);
    budget_findings_free(&findings);
    result_free(&result);
    budgets_free(&budgets);
}

TEST(budgets_hold_up_to_their_bound)
{
    const char *hold[] = {
        "page-faults<=1020",       " Page_Faults <= 1.02k\r\n", "page-faults>=1020",
        "page-faults<=+2%",        "page-faults<=+20",          "page-faults>-1%",
        "wall-time<=0.25s",        "cpu-time<241 ms",           "peak-memory<=8MiB",
        "solve:calls<=25",         "solve:page-faults<=+0%",    "instructions<1G",
        "solve:thread-time<=+1us", "cpus-utilized>0.9",         "power/energy-pkg/<2.6"};
    for (size_t i = 0; i < COUNT_OF(hold); i++)
        assert_verdict(hold[i], NULL);
}

TEST(a_broken_budget_is_named_with_its_numbers)
{
    assert_verdict("page-faults<1020", "page-faults<1020 is broken: page-faults is 1,020.");
    assert_verdict("page-faults>1020", "is broken");
    assert_verdict("page-faults<=+1.9%", "is 1,020, against 1,000 in the baseline (+2%)");
    assert_verdict("page-faults<=-5", "is broken");
    assert_verdict("peak-memory<=8MB", "peak-memory is 8.39 MB");
    assert_verdict("solve:page-faults<=799", "solve:page-faults is 800");
}

TEST(what_cannot_be_checked_fails)
{
    assert_verdict("cycles<=1G", "cycles cannot be counted on this machine");
    assert_verdict("cycles>=0", "cannot be checked");
    assert_verdict("retiring>10%", "could not be worked out");
    assert_verdict("slove:calls<=25", "Did you mean solve:calls?");
    assert_verdict("sort<int>::run:calls<=25", "has no sort<int>::run:calls.");
    assert_verdict("page-faults<=2s", "is not a time");
    assert_verdict("page-faults<=2%", "give the bound a sign");
}

TEST(bad_budgets_are_refused)
{
    const char *bad[] = {
        "",       "a",      "a=5",    "<=5",      "a<=",   "a<=x",       "a<=1,200",
        "a<=nan", "a<=inf", "a<=+-1", "a<=1e999", "a<=5m", "a<=5 apples"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct budgets budgets = {0};
        struct tacho_error error;
        assert_int_equal(budgets_add(&budgets, bad[i], &error), -EINVAL);
        assert_contains(error.message, "^");
    }
}

static void add_count(struct result_counts *counts, const char *name, uint64_t value)
{
    result_add_event(counts, name, strstr(name, "clock") ? "ns" : "",
                     (struct tacho_reading){value, .status = TACHO_COUNTED});
}

static void assert_beside(const struct result_counts *counts, const char *event, const char *name,
                          double value)
{
    const struct result_metric *metric =
        must_have((void *)result_metric_beside(counts, result_find_event(counts, event)));
    assert_string_equal(metric->name, name);
    assert_float_equal(metric->value, value, 1e-6);
}

TEST(plain_events_get_metrics_from_events_of_their_mode)
{
    struct result_counts counts = {0};
    add_count(&counts, "task-clock", 500000000);
    add_count(&counts, "cpu-cycles", 1500000000);
    add_count(&counts, "cycles:k", 100);
    add_count(&counts, "INSTRUCTIONS", 3000000000);
    add_count(&counts, "instructions:k", 50);
    add_count(&counts, "instructions:u", 50);
    add_count(&counts, "cpu_atom/cycles/", 40);
    add_count(&counts, "cpu_atom/instructions/", 10);
    add_count(&counts, "branch-instructions", 200);
    add_count(&counts, "branch-misses", 3);
    result_add_event(&counts, "page-faults", "", (struct tacho_reading){.status = TACHO_DENIED});
    builtin_add_beside_events(&counts, 2e9);

    assert_beside(&counts, "task-clock", "CPUs utilized", 0.25);
    assert_beside(&counts, "cpu-cycles", "frequency", 3);
    assert_beside(&counts, "instructions", "IPC", 2);
    assert_beside(&counts, "instructions:k", "IPC:k", 0.5);
    assert_beside(&counts, "instructions:u", "instructions:u rate", 100);
    assert_beside(&counts, "cpu_atom/instructions/", "cpu_atom/IPC/", 0.25);
    assert_beside(&counts, "branch-misses", "branch miss rate", 1.5);
    assert_null(result_metric_beside(&counts, result_find_event(&counts, "page-faults")));
    result_counts_free(&counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_is_read_whole_and_its_sum_gets_its_name),
        cmocka_unit_test(a_result_with_threads_is_read_and_written_unchanged),
        cmocka_unit_test(budgets_hold_up_to_their_bound),
        cmocka_unit_test(a_broken_budget_is_named_with_its_numbers),
        cmocka_unit_test(what_cannot_be_checked_fails),
        cmocka_unit_test(bad_budgets_are_refused),
        cmocka_unit_test(plain_events_get_metrics_from_events_of_their_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
