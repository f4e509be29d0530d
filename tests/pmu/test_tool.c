/* tacho stat, tacho record and regions, on cycles and instructions. */
#include <stdio.h>
#include <unistd.h>

#include "pmu.h"
#include "stat/result/json.h"

/* "inner" runs this many instructions 10 times, and "outer" twice as many around it. */
#define LOOPS BUILD_DIR "/tests/workloads/regions loops 1000000"
#define TACHO BUILD_DIR "/tacho"

enum { INNER = 1000000, CALLS = 10 };

/* The command writes to $FILE. */
static char *file_made_by(const char *command)
{
    need_pmu();
    static char path[32];
    snprintf(path, sizeof path, "/tmp/tacho-test-XXXXXX");
    close(mkstemp(path));
    setenv("FILE", path, true);
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): the command is the test's own */
    return path;
}

static struct result result_of(const char *command)
{
    struct result result;
    const char *path = file_made_by(command);
    assert_int_equal(result_load(&result, path, NULL), 0);
    unlink(path);
    return result;
}

static void assert_near(double count, uint64_t known, uint64_t edges)
{
    assert_in_range((uint64_t)count, known, known + edges * leeway(1500, 20000));
}

static void check_regions(const struct result *result, size_t event)
{
    const struct result_region *outer = result_find_region(result, "outer");
    const struct result_event *all = &outer->counts.events.at[event];
    const struct result_event *inner =
        &result_find_region(result, "inner")->counts.events.at[event];
    assert_int_equal(outer->calls, CALLS);
    assert_int_equal(inner->reading.status, TACHO_COUNTED);
    print_message("a region adds %.0f instructions to itself\n", inner->min - INNER);
    assert_near(inner->min, INNER, 1);
    assert_near(inner->max, INNER, 1);
    assert_near(all->exclusive, 2 * INNER * CALLS, 2 * CALLS);
    assert_int_equal(all->reading.value, (uint64_t)all->exclusive + inner->reading.value);
}

TEST(stat_counts_cycles_and_regions)
{
    need_user_cycles();
    struct result result =
        result_of(TACHO " stat --format json -o $FILE -e instructions:u,cycles:u " LOOPS);
    const struct result_event *totals = result.counts.events.at;
    assert_in_range(totals[0].reading.value, 3 * INNER * CALLS, leeway(4, 20) * INNER * CALLS);
    assert_true(totals[1].reading.value > 0);
    if (in_pmu_vm())
        assert_in_range(totals[1].reading.value, 6 * INNER * CALLS, 8 * INNER * CALLS);
    check_regions(&result, 0);
    result_free(&result);
}

TEST(no_multiplex_is_exact)
{
    need_pmu_vm();
    struct result result = result_of("I=instructions:u; " TACHO " stat --format json -o $FILE "
                                     "--no-multiplex -e {$I,$I,$I,$I,$I,$I,$I,$I,$I,$I} " BUILD_DIR
                                     "/tests/workloads/regions plain_loop 5000000");
    assert_int_equal(result.counts.events.len, 10);
    VEC_EACH(event, &result.counts.events) {
        assert_int_equal(event->reading.status, TACHO_COUNTED);
        assert_in_range(event->reading.value, 5000000, 5300000);
        /* Start-up differs by a few instructions from run to run. */
        assert_in_range(event->reading.value + 1000 - result.counts.events.at->reading.value, 0,
                        2000);
    }
    result_free(&result);
}

TEST(record_samples_on_cycles)
{
    need_sampling_on_cycles();
    const char *path = file_made_by(
        TACHO " record -e cycles:u -c 100000 -o $FILE.data " LOOPS " && " TACHO
              " report -i $FILE.data --format folded --region inner >$FILE; rm $FILE.data");
    FILE *stacks = fopen(path, "r");
    uint64_t samples = 0;
    for (char line[512]; fgets(line, sizeof line, stacks);) {
        if (strstr(line, "loops"))
            samples += strtoull(strrchr(line, ' '), NULL, 10);
    }
    fclose(stacks);
    unlink(path);
    assert_true(samples > 0);
    if (in_pmu_vm())
        assert_in_range(samples, 195, 205);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_counts_cycles_and_regions),
        cmocka_unit_test(no_multiplex_is_exact),
        cmocka_unit_test(record_samples_on_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
