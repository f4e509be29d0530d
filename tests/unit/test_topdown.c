/* Top-down on made-up machines, with counts whose shares were worked out by hand. Counts go by
 * config, so the encodings are checked too. */
#include <ftw.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "event/parse.h"
#include "event/plan.h"
#include "output/stat/topdown.h"
#include "stat/metric/metrics.h"
#include "support/memory.h"
#include "testing.h"

struct count {
    uint64_t config, value;
};

struct share {
    const char *name;
    double percent;
};

struct example {
    const char *cpuid;
    const char *pmus;  /* with spaces between; the last is the one looked at */
    const char *files; /* NAME=TEXT in the last PMU's folder, with spaces between */
    bool smt, whole_cores;
    const struct count *counts; /* both end with an all-zero entry */
    const struct share *shares;
};

#define COUNTS(...)                  \
    .counts = (const struct count[]) \
    {                                \
        __VA_ARGS__,                 \
        {                            \
            0                        \
        }                            \
    }
#define SHARES(...)                  \
    .shares = (const struct share[]) \
    {                                \
        __VA_ARGS__,                 \
        {                            \
            0                        \
        }                            \
    }

PRINTF(2, 3) static void write_file(const char *text, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    char *path = text_vformat(path_format, args);
    va_end(args);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = must_have(fopen(path, "w"));
    fprintf(file, "%s\n", text);
    fclose(file);
    free(path);
}

static void describe_machine(const struct example *example, const char *folder)
{
    write_file(example->cpuid, "%s/cpuid", folder);
    write_file("0-1", "%s/devices/system/cpu/online", folder);
    write_file(example->smt ? "1" : "0", "%s/devices/system/cpu/smt/active", folder);
    char *pmus = text_copy(example->pmus), *files = text_copy(example->files ? example->files : "");
    const char *pmu = NULL;
    for (char *rest = pmus, type[] = "4"; rest; type[0] += 4) {
        pmu = strsep(&rest, " ");
        write_file(type, "%s/bus/event_source/devices/%s/type", folder, pmu);
        write_file("config:0-7", "%s/bus/event_source/devices/%s/format/event", folder, pmu);
        write_file("config:8-15", "%s/bus/event_source/devices/%s/format/umask", folder, pmu);
        if (!text_equal(pmu, "cpu"))
            write_file(rest ? "0" : "1", "%s/bus/event_source/devices/%s/cpus", folder, pmu);
    }
    for (char *rest = files; rest && *rest;) {
        char *text = strsep(&rest, " "), *name = strsep(&text, "=");
        write_file(text, "%s/bus/event_source/devices/%s/%s", folder, pmu, name);
    }
    free(pmus);
    free(files);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path);
}

static struct tacho_reading reading_for(const struct example *example, uint64_t config)
{
    for (const struct count *count = example->counts; count && count->config; count++)
        if (count->config == config)
            return (struct tacho_reading){count->value, .status = TACHO_COUNTED};
    return (struct tacho_reading){.status = TACHO_NOT_COUNTED};
}

static void count_events(const struct example *example, struct machine *machine, const char *text,
                         struct result *result)
{
    struct event_list list = {0};
    struct plan plan = {0};
    struct tacho_error error;
    if (events_parse(&list, text, machine, NULL, &error) < 0 ||
        plan_make(&plan, &list, machine, &error) < 0)
        fail_msg("%s", error.message);
    assert_int_equal(plan.reasons.len, 0); /* the groups are valid as they stand */
    VEC_EACH(event, &list.events)
        result_add_event(&result->counts, event->name, "",
                         reading_for(example, event->encodings[0].attr.config));
    plan_free(&plan);
    event_list_free(&list);
}

static int run_example(const struct example *example, uint64_t level, struct result *result)
{
    char folder[] = "/tmp/tacho-topdown-XXXXXX";
    describe_machine(example, must_have(mkdtemp(folder)));
    struct metric_context context = {.whole_cores = example->whole_cores};
    assert_int_equal(machine_open(&context.machine, folder, NULL), 0);
    struct metrics *metrics;
    *result = result_empty();
    int status = metrics_plan(&metrics, &(struct metric_options){true, .topdown_level = level},
                              &context, NULL);
    if (status == 0) {
        count_events(example, context.machine, metrics_events(metrics), result);
        metrics_apply_to_result(metrics, result);
    }
    metrics_free(metrics);
    machine_close(context.machine);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}

static void check_level(const struct example *example, uint64_t level)
{
    struct result result;
    assert_int_equal(run_example(example, level, &result), 0);
    double level_1 = 0;
    const struct share *share = example->shares;
    for (; share->name; share++) {
        const struct result_metric *metric = result_find_metric(&result.counts, share->name);
        if (!metric && level == 1)
            continue;
        if (!metric || !(fabs(metric->value - share->percent) < 1e-9))
            fail_msg("%s: %s is %g%%", example->cpuid, share->name, metric ? metric->value : NAN);
        else if (!*metric->parent)
            level_1 += metric->value;
        else
            assert_int_equal(level, 2);
    }
    assert_float_equal(level_1, 100, 1e-4);
    if (level == 2)
        assert_int_equal(result.counts.metrics.len, share - example->shares);
    result_free(&result);
}

static void check(const struct example *example)
{
    check_level(example, 1);
    check_level(example, 2);
}

/* clang-format off */

#define LEVEL_1(frontend, bad, backend, retiring) \
    {"frontend bound", frontend}, {"bad speculation", bad}, {"backend bound", backend}, \
    {"retiring", retiring}
#define LEVEL_2(latency, bandwidth, mispredicts, clears, memory, core, heavy, light) \
    {"fetch latency", latency}, {"fetch bandwidth", bandwidth}, \
    {"branch mispredicts", mispredicts}, {"machine clears", clears}, {"memory bound", memory}, \
    {"core bound", core}, {"heavy operations", heavy}, {"light operations", light}

#define HAS_SLOTS "events/slots=event=0,umask=4"
#define HAS_LEVEL_2 HAS_SLOTS " events/topdown-mem-bound=event=0,umask=0x87"
#define METRICS_1 {0x8000, 300000}, {0x8100, 100000}, {0x8200, 250000}, {0x8300, 350000}
#define METRICS_2 {0x8400, 50000}, {0x8500, 80000}, {0x8600, 150000}, {0x8700, 200000}

static const struct example sapphire_rapids = {
    "GenuineIntel-6-8F-8", "cpu", HAS_LEVEL_2,
    COUNTS({0x400, 1250000}, METRICS_1, METRICS_2, {0x10ad, 12500}),
    SHARES(LEVEL_1(24, 11, 35, 30), LEVEL_2(14, 10, 8, 3, 20, 15, 5, 25))};

TEST(intel_with_slots)
{
    check(&sapphire_rapids);
    check(&(struct example){
        "GenuineIntel-6-6A-6", "cpu", HAS_SLOTS,
        COUNTS({0x400, 1000000}, METRICS_1, {0x100d, 10000}, {0x104010d, 2000}, {0x500019c, 30000},
               {0xc5, 900}, {0x10401c3, 100}, {0x140014a3, 90000}, {0x20040a6, 10000},
               {0x40004a3, 150000}, {0x2a6, 25000}, {0x4a6, 50000}, {0x3079, 40000},
               {0x10e, 400000}, {0x156, 30000}, {0x1000156, 20000}, {0x479, 100000}),
        SHARES(LEVEL_1(24, 10, 36, 30), LEVEL_2(14, 10, 9, 1, 18, 18, 6, 24))});
}

TEST(an_intel_model_from_the_future)
{
    check(&(struct example){
        "GenuineIntel-19-1-0", "cpu", HAS_LEVEL_2,
        COUNTS({0x400, 1000000}, METRICS_1, METRICS_2),
        SHARES(LEVEL_1(25, 10, 35, 30), LEVEL_2(15, 10, 8, 2, 20, 15, 5, 25))});
}

#define SKYLAKE(...) \
    COUNTS(__VA_ARGS__, {0x19c, 200000}, {0x2c2, 400000}, {0x10e, 460000}, {0x400019c, 30000}, \
           {0xc5, 300}, {0x10401c3, 100}, {0x4c2, 50000}, {0xc0, 410000}, {0x140014a3, 90000}, \
           {0x40a6, 10000}, {0x40004a3, 150000}, {0x2a6, 20000}, {0x4a6, 50000}), \
    SHARES(LEVEL_1(20, 10, 30, 40), LEVEL_2(12, 8, 7.5, 2.5, 15, 15, 4, 36))

TEST(skylake)
{
    check(&(struct example){"GenuineIntel-6-4E-3", "cpu", SKYLAKE({0x3c, 250000}, {0x10d, 10000})});
    check(&(struct example){"GenuineIntel-6-55-4", "cpu", .smt = true, .whole_cores = true,
                            SKYLAKE({0x20003c, 500000}, {0x20010d, 20000})});
    check(&(struct example){"GenuineIntel-6-9E-9", "cpu", .smt = true,
                            SKYLAKE({0x3c, 400000}, {0x23c, 250}, {0x13c, 1000}, {0x10d, 10000})});
}

TEST(broadwell)
{
    check(&(struct example){
        "GenuineIntel-6-4F-1", "cpu",
        COUNTS({0x3c, 250000}, {0x100030d, 10000}, {0x19c, 200000}, {0x2c2, 400000}, {0x10e, 460000},
               {0x400019c, 30000}, {0xc5, 300}, {0x10401c3, 100}, {0x3079, 46000}, {0xc0, 410000},
               {0x60006a3, 90000}, {0x8a2, 10000}, {0x40004a3, 150000}, {0x10001b1, 100000},
               {0x20001b1, 50000}, {0x30001b1, 20000}, {0x15e, 10000}),
        SHARES(LEVEL_1(20, 10, 30, 40), LEVEL_2(12, 8, 7.5, 2.5, 15, 15, 4, 36))});
}

#define SMALL_CORE(...) \
    COUNTS(__VA_ARGS__, {0x73, 60000}, {0x7271, 180000}, {0x8d71, 120000}, {0x473, 48000}, \
           {0x373, 12000}, {0x174, 120000}), \
    SHARES(LEVEL_1(25, 5, 40, 30), {"fetch latency", 15}, {"fetch bandwidth", 10}, \
           {"branch mispredicts", 4}, {"machine clears", 1}, {"core bound", 10}, \
           {"resource bound", 30})

TEST(later_small_cores)
{
    check(&(struct example){"GenuineIntel-6-AF-3", "cpu",
                            SMALL_CORE({0x3c, 200000}, {0x71, 300000}, {0x74, 480000}, {0x72, 360000})});
    check(&(struct example){"GenuineIntel-6-DD-0", "cpu",
                            SMALL_CORE({0x3c, 150000}, {0x19c, 300000}, {0x2a4, 480000}, {0x2c2, 360000})});
}

#define GRACEMONT_COUNTS \
    {0x3c, 200000}, {0x71, 250000}, {0x74, 400000}, {0xc2, 300000}, {0x7271, 150000}, \
    {0x8d71, 100000}, {0x473, 40000}, {0x373, 10000}, {0x174, 100000}

TEST(gracemont)
{
    check(&(struct example){
        "GenuineIntel-6-BE-0", "cpu", COUNTS(GRACEMONT_COUNTS),
        SHARES(LEVEL_1(25, 5, 40, 30), {"fetch latency", 15}, {"fetch bandwidth", 10},
               {"branch mispredicts", 4}, {"machine clears", 1}, {"core bound", 10},
               {"resource bound", 30})});
}

#define ZEN(...) \
    COUNTS(__VA_ARGS__, {0x1000001a0, 120000}, {0x100001ea0, 210000}, {0x1000060a0, 30000}, \
           {0xc1, 180000}, {0x7aa, 240000}, {0xc3, 800}, {0xa2d6, 60000}, {0x2d6, 80000}, \
           {0x1000000c2, 18000}), \
    SHARES(LEVEL_1(20, 10, 35, 30), {"SMT contention", 5}, LEVEL_2(15, 5, 8, 2, 26.25, 8.75, 3, 27))

TEST(zen)
{
    check(&(struct example){"AuthenticAMD-25-11-0", "cpu",
                            ZEN({0x76, 100000}, {0x1060001a0, 15000}, {0x96, 200})});
    check(&(struct example){"AuthenticAMD-26-44-0", "cpu",
                            ZEN({0x76, 75000}, {0x1080001a0, 11250}, {0x19f, 200})});
}

#define ARM(cycles, overcount) \
    COUNTS({0x11, cycles}, {0x10, (cycles) / 100}, {0x3e, 200000 + (overcount)}, {0x3d, 300000}, \
           {0x3f, 500000 + (overcount)}, {0x3a, 400000}, {0x3b, 500000})

TEST(arm)
{
    check(&(struct example){"0x00000000410fd840", "armv8_pmuv3_0", "caps/slots=0x0000000a",
                            ARM(100000, 0), SHARES(LEVEL_1(20, 10, 30, 40))});
    check(&(struct example){"0x00000000411fd401", "armv8_pmuv3_0", "caps/slots=0x00000008",
                            ARM(125000, 0), SHARES(LEVEL_1(16, 14, 30, 40))});
    check(&(struct example){"0x00000000410fd4f0", "armv8_pmuv3_0", "caps/slots=0x00000008",
                            ARM(125000, 0), SHARES(LEVEL_1(19, 14, 27, 40))});
    check(&(struct example){"0x00000000410fd493", "armv8_pmuv3_0", "caps/slots=0x00000005",
                            ARM(200000, 0), SHARES(LEVEL_1(19, 14, 27, 40))});
    check(&(struct example){"0x00000000410fd490", "armv8_pmuv3_0", "caps/slots=0x00000005",
                            ARM(200000, 200000), SHARES(LEVEL_1(19, 14, 27, 40))});
    check(&(struct example){
        "0x00000000410fd0c0", "armv8_pmuv3_0", "caps/slots=0x0 events/stall_backend=event=0x24",
        COUNTS({0x11, 1000000}, {0x23, 150000}, {0x24, 450000}),
        SHARES({"frontend stalls", 15}, {"backend stalls", 45}, {"not stalled", 40})});
}

TEST(a_neoverse_guest_whose_slots_read_0)
{
    check(&(struct example){"0x00000000410fd4f0", "armv8_pmuv3_0", "caps/slots=0x00000000",
                            ARM(125000, 0), SHARES(LEVEL_1(19, 14, 27, 40))});
    check(&(struct example){"0x00000000410fd490", "armv8_pmuv3_0", "caps/slots=0x00000000",
                            ARM(200000, 200000), SHARES(LEVEL_1(19, 14, 27, 40))});
}

/* clang-format on */

static char *printed(const struct example *example, uint64_t level)
{
    struct result result;
    assert_int_equal(run_example(example, level, &result), 0);
    char *text;
    size_t size;
    struct terminal terminal = {.stream = open_memstream(&text, &size)};
    topdown_print(&result.counts, &terminal, (struct topdown_view){.advise = true});
    terminal_notes(&terminal, "", &result.notes, VERBOSITY_NORMAL);
    fclose(terminal.stream);
    result_free(&result);
    return text;
}

TEST(the_tree_names_the_bottleneck_and_the_next_step)
{
    char *text = printed(&sapphire_rapids, 2);
    assert_contains(text, "backend bound         35.0%  ████████▍\n"
                          "├ memory bound        20.0%  ████▊\n"
                          "└ core bound          15.0%  ███▋\n");
    assert_contains(text, "bottleneck: backend bound (35.0%), mostly memory bound (20.0%)\n"
                          "next:       Loads and stores wait");
    free(text);
}

TEST(useful_work_is_the_verdict_only_without_a_large_loss)
{
    struct example example = {"0x00000000410fd0c0", "armv8_pmuv3_0",
                              "events/stall_backend=event=0x24",
                              COUNTS({0x11, 100}, {0x23, 5}, {0x24, 30})};
    char *text = printed(&example, 1);
    assert_contains(text, "bottleneck: backend stalls (30.0%)");
    free(text);
    example.counts = (const struct count[]){{0x11, 100}, {0x23, 5}, {0x24, 10}, {0}};
    text = printed(&example, 1);
    assert_contains(text, "bottleneck: none: not stalled (85.0%)");
    free(text);
}

TEST(each_core_type_has_its_own_tree)
{
    struct example example = {
        "GenuineIntel-6-9A-3", "cpu_atom cpu_core", HAS_LEVEL_2,
        COUNTS({0x400, 1250000}, METRICS_1, {0x10ad, 12500}, GRACEMONT_COUNTS)};
    char *text = printed(&example, 1), *core = must_have(strstr(text, "cpu_core\n"));
    assert_true(text_starts_with(text, "cpu_atom\n"));
    assert_true(strstr(text, "bottleneck: backend bound (40.0%)") < core);
    assert_true(strstr(text, "bottleneck: backend bound (35.0%)") > core);
    free(text);
}

TEST(a_missing_count_leaves_no_verdict)
{
    struct example example = {"GenuineIntel-6-8F-8", "cpu", HAS_LEVEL_2,
                              COUNTS({0x400, 1250000}, METRICS_1)};
    char *text = printed(&example, 1);
    assert_contains(text, "frontend bound   unknown\n");
    assert_contains(text, "as int_misc.uop_dropping was not counted");
    assert_null(strstr(text, "bottleneck"));
    free(text);
}

TEST(shares_that_do_not_add_up_are_noted)
{
    struct example example = {"AuthenticAMD-25-11-0", "cpu", ZEN({0x76, 50000})};
    char *text = printed(&example, 1);
    assert_contains(text, "add up to 200%");
    free(text);
}

TEST(other_cpus_are_refused)
{
    const char *ids[] = {"GenuineIntel-15-4-1", "AuthenticAMD-25-21-0", "GenuineIntel-6-8F-8"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        struct result result;
        struct example example = {.cpuid = ids[i], .pmus = "cpu"};
        assert_int_equal(run_example(&example, 1, &result), -EOPNOTSUPP);
    }
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intel_with_slots),
        cmocka_unit_test(an_intel_model_from_the_future),
        cmocka_unit_test(skylake),
        cmocka_unit_test(gracemont),
        cmocka_unit_test(broadwell),
        cmocka_unit_test(later_small_cores),
        cmocka_unit_test(a_neoverse_guest_whose_slots_read_0),
        cmocka_unit_test(zen),
        cmocka_unit_test(arm),
        cmocka_unit_test(the_tree_names_the_bottleneck_and_the_next_step),
        cmocka_unit_test(useful_work_is_the_verdict_only_without_a_large_loss),
        cmocka_unit_test(each_core_type_has_its_own_tree),
        cmocka_unit_test(a_missing_count_leaves_no_verdict),
        cmocka_unit_test(shares_that_do_not_add_up_are_noted),
        cmocka_unit_test(other_cpus_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
