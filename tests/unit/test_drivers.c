/* Drivers and tables that no machine here has: a mock stands in for each one's rule. */
#include <inttypes.h>

#include "event/open.h"
#include "event/parse.h"
#include "event/pfm_tables.h"
#include "machines.h"
#include "testing.h"

enum { OPENED = 1000 };

/* The attr with which the event's first encoding opens; all zero if it does not. */
static struct perf_event_attr opened_as(const char *const *files, const char *text,
                                        int (*driver)(struct event_opener *,
                                                      struct perf_event_attr *,
                                                      const struct event_site *, int))
{
    struct made_machine made = make_machine(files, NULL);
    struct event_list list = {0};
    assert_int_equal(events_parse(&list, text, made.machine, NULL, NULL), 0);
    struct encoding *encoding = list.events.at->encodings;
    struct event_site site = {.cpu = -1, .cgroup_fd = -1, .opener = &(struct event_opener){driver}};
    unsigned changes = 0;
    encoding->attr.build_id = true;
    bool opens = event_open(made.machine, encoding, &site, -1, &changes, NULL) == OPENED;
    struct perf_event_attr attr = opens ? encoding->attr : (struct perf_event_attr){0};
    event_list_free(&list);
    remove_machine(&made);
    return attr;
}

/* A precise event goes to IBS, which has two levels and no filter. */
static int amd(struct event_opener *self UNUSED, struct perf_event_attr *attr,
               const struct event_site *site UNUSED, int group_fd UNUSED)
{
    bool filters = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                   attr->exclude_guest || attr->exclude_host;
    return attr->precise_ip > 2 ? -EOPNOTSUPP : attr->precise_ip && filters ? -EINVAL : OPENED;
}

TEST(amd_is_precise_without_the_guest_filter)
{
    static const char type[] = PMUS "cpu/type";
    static const char *const zen[] = {"cpuid", "AuthenticAMD-25-11-1", type, "4", NULL};
    struct perf_event_attr attr = opened_as(zen, "cycles:P", amd);
    assert_int_equal(attr.precise_ip, 2);
    assert_false(attr.exclude_guest);

    attr = opened_as(zen, "cycles:p", amd);
    assert_int_equal(attr.precise_ip, 1);
    assert_true(attr.build_id);

    attr = opened_as(zen, "cycles:uP", amd);
    assert_int_equal(attr.precise_ip, 0);
    assert_true(attr.exclude_guest && attr.exclude_kernel);
}

static int arm_before_6_6(struct event_opener *self UNUSED, struct perf_event_attr *attr,
                          const struct event_site *site UNUSED, int group_fd UNUSED)
{
    return attr->config >> 32 ? -ENOENT : OPENED;
}

TEST(big_little_has_generic_events_without_extended_types)
{
    /* clang-format off */
    static const char *const big_little[] = {
        "cpuid", "0x00000000410fd030",
        PMUS "armv8_cortex_a53/type", "8", PMUS "armv8_cortex_a53/cpus", "0-3",
        PMUS "armv8_cortex_a53/events/cpu_cycles", "event=0x0011",
        PMUS "armv8_cortex_a53/events/pc_write_retired", "event=0x000c",
        PMUS "armv8_cortex_a53/events/l1d_cache_refill", "event=0x0003",
        PMUS "armv8_cortex_a72/type", "9", PMUS "armv8_cortex_a72/cpus", "4-5",
        NULL,
    };
    /* clang-format on */
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } events[] = {{"cycles", 8, 0x11},
                  {"branches:u", 8, 0x0c},
                  {"L1-dcache-load-misses", 8, 0x03},
                  {"bus-cycles", 0, 0}};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct perf_event_attr attr = opened_as(big_little, events[i].name, arm_before_6_6);
        assert_int_equal(attr.type, events[i].type);
        assert_int_equal(attr.config, events[i].config);
    }
}

TEST(what_libpfm4_has_wrong_is_corrected)
{
    char path[PATH_MAX], line[256];
    snprintf(path, sizeof path, "%s/vectors/libpfm4-differences.tsv", test_data_or_skip());
    FILE *rows = fopen(path, "re");
    assert_non_null(rows);
    size_t checked = 0;
    while (fgets(line, sizeof line, rows)) {
        char *rest = line, *table = strsep(&rest, "\t"), *name = strsep(&rest, "\t");
        if (!rest || strncmp(rest, "0x", 2) != 0)
            continue;
        uint64_t words[4];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = strtoull(rest, &rest, 16);
        for (int again = 0; again < 2; again++) { /* what is right stays so */
            pfm_correct(table, name, &words[0], &words[1]);
            if (words[0] != words[2] || words[1] != words[3])
                fail_msg("%s::%s is 0x%" PRIx64 ", 0x%" PRIx64, table, name, words[0], words[1]);
        }
        checked++;
    }
    fclose(rows);
    assert_true(checked >= 37);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amd_is_precise_without_the_guest_filter),
        cmocka_unit_test(big_little_has_generic_events_without_extended_types),
        cmocka_unit_test(what_libpfm4_has_wrong_is_corrected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
