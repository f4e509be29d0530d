/* -M and --metric: what gets counted for them, and the vendors' own files. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "event/parse.h"
#include "event/plan.h"
#include "stat/metric/builtin.h"
#include "stat/metric/metrics.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"
#include "testing.h"
#include "vendor/catalog.h"

static struct metric_context this_machine(const char *events)
{
    struct metric_context context = {.events = events};
    assert_int_equal(machine_open(&context.machine, NULL, NULL), 0);
    return context;
}

static struct metric_context shared_machine(const char *name)
{
    struct metric_context context = {.whole_cores = true};
    char *folder = text_format("%s/sysfs/%s", test_data_or_skip(), name),
         *events = text_format("%s/events/intel-perfmon", test_data_or_skip());
    assert_int_equal(machine_open(&context.machine, folder, NULL), 0);
    context.catalog = catalog_open(events, context.machine);
    free(folder);
    free(events);
    return context;
}

static void close_context(struct metric_context *context)
{
    catalog_close(context->catalog);
    machine_close(context->machine);
}

/* `asked` is for --metric if it has a =, and otherwise for -M. */
static int plan(struct metrics **metrics, const struct metric_context *context, const char *asked,
                struct tacho_error *error)
{
    struct metric_options options = {0};
    if (strchr(asked, '='))
        VEC_PUSH(&options.formulas, asked);
    else
        VEC_PUSH(&options.names, asked);
    int status = metrics_plan(metrics, &options, context, error);
    VEC_FREE(&options.formulas);
    VEC_FREE(&options.names);
    return status;
}

static struct metrics *must_plan(const struct metric_context *context, const char *asked)
{
    struct metrics *metrics;
    struct tacho_error error;
    if (plan(&metrics, context, asked, &error) < 0)
        fail_msg("%s", error.message);
    return metrics;
}

static void assert_counts(const char *events, const char *asked, const char *added)
{
    struct metric_context context = this_machine(events);
    struct metrics *metrics = must_plan(&context, asked);
    assert_string_equal(metrics_events(metrics), added);
    metrics_free(metrics);
    close_context(&context);
}

TEST(the_events_of_a_metric_share_a_group)
{
    assert_counts(NULL, "ipc", "{instructions,cycles}");
    assert_counts(NULL, " Branches ", "{branch-misses,branches,instructions}");
    assert_counts(NULL, "x=IPC*page-faults/duration_time", "{instructions,cycles},page-faults");
    assert_counts("cycles", "IPC", "{instructions,cycles}");
    assert_counts("cycles,instructions", "IPC", "");
    assert_counts("software/config=2,name=mine/", "x=2*mine", "");
    assert_counts(NULL, "cycles=cycles/1e9", "cycles");
}

TEST(the_events_of_a_metric_are_bonded_within_the_users_group)
{
    const char *events = "{cycles,branches,bus-cycles,instructions,branch-misses}";
    struct metric_context context = this_machine(events);
    struct metrics *metrics = must_plan(&context, "IPC,branch-miss-rate");
    struct event_list list = {0};
    assert_int_equal(events_parse(&list, events, context.machine, NULL, NULL), 0);
    metrics_bond(metrics, &list);
    const struct event *at = list.events.at;
    assert_true(at[0].bond && at[0].bond == at[3].bond && at[1].bond && at[1].bond == at[4].bond);
    assert_true(at[0].bond != at[1].bond && !at[2].bond);
    event_list_free(&list);
    metrics_free(metrics);
    close_context(&context);
}

TEST(every_built_in_metric_can_be_planned)
{
    struct metric_context context = this_machine(NULL);
    for (const struct builtin_metric *builtin = builtin_metrics; builtin->name; builtin++)
        metrics_free(must_plan(&context, builtin->name));
    close_context(&context);
}

static void add_count(struct result_counts *counts, const char *name, uint64_t value)
{
    result_add_event(counts, name, "", (struct tacho_reading){value, .status = TACHO_COUNTED});
}

static double value_of(const struct result_counts *counts, const char *name)
{
    return ((const struct result_metric *)must_have((void *)result_find_metric(counts, name)))
        ->value;
}

TEST(a_metric_takes_the_count_of_its_own_group)
{
    struct metric_context context = this_machine("cycles");
    struct metrics *metrics = must_plan(&context, "branches,TLB,CPI");
    assert_string_equal(metrics_events(metrics),
                        "{branch-misses,branches,instructions,dTLB-load-misses},"
                        "{dTLB-load-misses,dTLB-loads},{iTLB-load-misses,instructions,cycles}");
    struct result_counts counts = {0};
    const char *names[] = {
        "cycles",           "branch-misses", "branches",         "instructions", "dTLB-load-misses",
        "dTLB-load-misses", "dTLB-loads",    "iTLB-load-misses", "instructions", "cycles"};
    const uint64_t values[] = {1, 10, 200, 1000, 7, 8, 400, 6, 2000, 3000};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_count(&counts, names[i], values[i]);
    metrics_apply(metrics, &counts, NAN);
    assert_true(value_of(&counts, "branch MPKI") == 10);
    assert_true(value_of(&counts, "dTLB MPKI") == 7);
    assert_true(value_of(&counts, "dTLB miss rate") == 2);
    assert_true(value_of(&counts, "iTLB MPKI") == 3);
    assert_true(value_of(&counts, "CPI") == 1.5);
    result_counts_free(&counts);
    metrics_free(metrics);
    close_context(&context);
}

TEST(a_vendor_metric_has_its_unit_and_constants)
{
    struct metric_context context = shared_machine("sapphirerapids");
    struct metrics *metrics = must_plan(&context, "memory_bandwidth_read,io_read_l3_miss");
    struct result_counts counts = {0};
    add_count(&counts, "UNC_M_CAS_COUNT.RD", 1000000);
    add_count(&counts, "UNC_CHA_TOR_INSERTS.IO_MISS_PCIRDCUR", 1);
    add_count(&counts, "UNC_CHA_TOR_INSERTS.IO_PCIRDCUR", 4);
    metrics_apply(metrics, &counts, 2e9);
    assert_true(value_of(&counts, "memory_bandwidth_read") == 32);
    assert_string_equal(counts.metrics.at[0].unit, "MB/s");
    assert_true(value_of(&counts, "io_read_l3_miss") == 25);
    result_counts_free(&counts);
    metrics_free(metrics);
    close_context(&context);
}

static bool can_be_planned(const struct metric_context *context, const char *name)
{
    struct metrics *metrics;
    struct tacho_error error;
    if (plan(&metrics, context, name, &error) < 0) {
        print_message("%.*s\n", (int)strcspn(error.message, "\n"), error.message);
        assert_int_equal(error.code, -ENOENT); /* a missing PMU or event, never the formula */
        return false;
    }
    struct event_list list = {0};
    struct plan groups;
    assert_int_equal(events_parse(&list, metrics_events(metrics), context->machine,
                                  catalog_names(context->catalog), NULL),
                     0);
    assert_int_equal(plan_make(&groups, &list, context->machine, NULL), 0);
    plan_free(&groups);
    event_list_free(&list);
    metrics_free(metrics);
    return true;
}

TEST(sapphire_rapids_metrics_are_planned_where_the_machine_has_their_pmus)
{
    struct metric_context context = shared_machine("sapphirerapids");
    const struct catalog_metric *all;
    size_t count, planned = 0;
    assert_int_equal(catalog_metrics(context.catalog, &all, &count, NULL), 0);
    for (size_t i = 0; i < count; i++)
        planned += can_be_planned(&context, all[i].name);
    print_message("%zu of %zu metrics planned\n", planned, count);
    assert_int_equal(count, 58);
    assert_true(planned >= 50);
    close_context(&context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_events_of_a_metric_share_a_group),
        cmocka_unit_test(the_events_of_a_metric_are_bonded_within_the_users_group),
        cmocka_unit_test(every_built_in_metric_can_be_planned),
        cmocka_unit_test(a_metric_takes_the_count_of_its_own_group),
        cmocka_unit_test(a_vendor_metric_has_its_unit_and_constants),
        cmocka_unit_test(sapphire_rapids_metrics_are_planned_where_the_machine_has_their_pmus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
