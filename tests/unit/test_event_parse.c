#include <linux/hw_breakpoint.h>

#include "event/netburst.h"
#include "event/parse.h"
#include "machines.h"
#include "support/memory.h"
#include "testing.h"

static struct made_machine server, hybrid;
static struct event_list list;
static struct tacho_error error;

static int set_up(void **state UNUSED)
{
    server = make_machine(SERVER, NULL);
    hybrid = make_machine(HYBRID, NULL);
    return 0;
}

static int tear_down(void **state UNUSED)
{
    event_list_free(&list);
    remove_machine(&server);
    remove_machine(&hybrid);
    return 0;
}

static int try_on(struct machine *machine, const char *text)
{
    event_list_free(&list);
    return events_parse(&list, text, machine, NULL, &error);
}

static const struct event *parse_on(struct machine *machine, const char *text)
{
    if (try_on(machine, text) < 0)
        fail_msg("%s", error.message);
    return list.events.at;
}

static const struct event *parse(const char *text)
{
    return parse_on(server.machine, text);
}

static struct perf_event_attr attr_of(const char *text)
{
    return parse(text)->encodings[0].attr;
}

TEST(names_give_their_type_and_config)
{
    static const struct {
        const char *text;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cycles", 0, 0},
        {"CPU-Cycles", 0, 0},
        {"ref-cycles", 0, 9},
        {"cpu/branch-misses/", 0, 5},
        {"faults", 1, 2},
        {"cs", 1, 3},
        {"cgroup-switches", 1, 11},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"l1d-miss", 3, 0x10000},
        {"LLC-store-misses", 3, 0x10102},
        {"Data-TLB-misses-write", 3, 0x10103},
        {"node-speculative-read", 3, 0x206},
        {"branch-loads", 3, 5},
        {"PAPI_TOT_CYC", 0, 0},
        {"PAPI_TOT_INS", 0, 1},
        {"papi_br_msp", 0, 5},
        {"PAPI_L1_DCM", 3, 0x10000},
        {"r1a8", 4, 0x1a8},
        {"r0x1A8", 4, 0x1a8},
        {"rffffffffffffffff", 4, UINT64_MAX},
        {"cpu/r1a8/", 4, 0x1a8},
        {"cpu/EVENT=0xC0,cmask=2,inv/", 4, 0x28000c0},
        {"cpu/umask=2,config=0x1c0/", 4, 0x2c0},
        {"cpu/event=slots/", 4, 0x400},
        {"CPU/Slots/", 4, 0x400},
        {"imc_1/umask=0x1234/", 21, 0x1200003400},
        {"imc_10/by_rank,umask=3/", 22, 0x306},
        {"sched:sched_switch", 2, 301},
        {"SCHED:Sched_Wakeup:k", 2, 302},
        {"branch:taken_path", 2, 303},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct perf_event_attr attr = attr_of(cases[i].text);
        if (list.events.len != 1 || list.events.at[0].encoding_count != 1 ||
            attr.type != cases[i].type || attr.config != cases[i].config)
            fail_msg("%s gave type %u, config 0x%llx", cases[i].text, attr.type, attr.config);
    }
}

TEST(modifiers_set_their_bits)
{
    struct perf_event_attr attr = attr_of("cycles");
    assert_true(!attr.exclude_user && !attr.exclude_kernel && attr.exclude_guest);
    assert_int_equal(list.events.at[0].flags, 0);
    attr = attr_of("cycles:upp");
    assert_true(!attr.exclude_user && attr.exclude_kernel && attr.exclude_hv &&
                attr.precise_ip == 2);
    attr = attr_of("cpu/event=1/kGIDe");
    assert_true(attr.exclude_user && attr.exclude_host && !attr.exclude_guest);
    assert_true(attr.exclude_idle && attr.pinned && attr.exclusive);
    assert_int_equal(parse("cycles:PSW")->flags,
                     EVENT_MOST_PRECISE | EVENT_SAMPLE_READ | EVENT_WEAK_GROUP);
    attr = attr_of("{cycles:k,instructions}:u");
    assert_true(!attr.exclude_user && !attr.exclude_kernel);
    assert_true(list.events.at[1].encodings[0].attr.exclude_kernel);
}

TEST(settings_go_with_any_event)
{
    const struct event *event =
        parse("faults/period=100,name='a, b/c',call-graph=dwarf,stack-size=512/u");
    assert_string_equal(event->name, "a, b/c");
    assert_string_equal(event->call_graph, "dwarf");
    assert_int_equal(event->stack_size, 512);
    assert_int_equal(event->encodings[0].attr.sample_period, 100);
    assert_int_equal(event->flags, EVENT_SET_PERIOD | EVENT_SET_MODES);
    assert_true(attr_of("sched:sched_switch/freq=99/").freq);
    assert_int_equal(parse("cpu/event=1,percore,no-inherit,time=0/")->flags,
                     EVENT_PER_CORE | EVENT_NO_INHERIT | EVENT_NO_SAMPLE_TIME);
    assert_int_equal(attr_of("cpu/mem-loads,ldlat=30/").config1, 30);
    assert_int_equal(attr_of("imc/wide=0xffffffffffffffff/").config2, UINT64_MAX);
}

TEST(groups_are_numbered_across_calls)
{
    parse("\xef\xbb\xbf { cycles , faults } ,\r\n cs, named{cs}\n");
    assert_int_equal(events_parse(&list, "{cs,duration_time}", server.machine, NULL, NULL), 0);
    assert_int_equal(events_parse(&list, "{cs},nonsense", server.machine, NULL, NULL), -ENOENT);
    static const unsigned groups[] = {1, 1, 0, 2, 3, 3};
    assert_int_equal(list.events.len, COUNT_OF(groups));
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        assert_int_equal(list.events.at[i].group, groups[i]);
    assert_string_equal(list.events.at[1].text, "faults");
    assert_int_equal(list.events.at[5].tool, TOOL_DURATION_TIME);
    assert_int_equal(list.events.at[5].encoding_count, 0);
}

TEST(a_pmu_pattern_stands_for_its_boxes)
{
    static const char *const texts[] = {"uncore_imc/reads/", "imc/reads/", "*imc*/reads/", "reads"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct event *event = parse(texts[i]);
        assert_int_equal(event->encoding_count, 3);
        assert_string_equal(event->encodings[2].name, "uncore_imc_10/reads/");
        assert_string_equal(event->unit, "MiB");
        assert_true(event->scale == 64.0 / (1 << 20));
        assert_true(encoding_is_cpu_wide(&event->encodings[0]));
        assert_false(event->encodings[0].attr.exclude_guest);
    }
}

TEST(a_tracepoint_pattern_gives_an_event_for_each_match)
{
    const struct event *events = parse("sch?d:*:k");
    assert_int_equal(list.events.len, 2);
    assert_string_equal(events[0].name, "sched:sched_switch:k");
    assert_string_equal(events[1].tracepoint, "sched:sched_wakeup");
}

TEST(breakpoints_have_a_length_and_an_access)
{
    struct perf_event_attr attr = attr_of("mem:0x1000");
    assert_true(attr.bp_addr == 0x1000 && attr.bp_len == 4 && attr.bp_type == HW_BREAKPOINT_RW);
    attr = attr_of("MEM:4096/8:w:u");
    assert_true(attr.bp_addr == 0x1000 && attr.bp_len == 8 && attr.bp_type == HW_BREAKPOINT_W &&
                attr.exclude_kernel);
    assert_string_equal(parse("mem:0x1000/2:rw/name=watch/")->name, "watch");
    assert_true(attr_of("mem:0x1000:k").exclude_user);
}

TEST(a_hybrid_cpu_gets_an_encoding_for_each_core_type)
{
    const struct event *event = parse_on(hybrid.machine, "branches/period=9/u");
    assert_int_equal(event->encoding_count, 2);
    assert_string_equal(event->encodings[0].name, "cpu_atom/branches,period=9/u");
    assert_int_equal(event->encodings[0].attr.config, 0x800000004);
    assert_int_equal(event->encodings[1].attr.config, 0x400000004);
    assert_true(event_is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS));
    assert_int_equal(parse_on(hybrid.machine, "r3c")->encodings[0].attr.type, 8);
}

TEST(an_unknown_cpu_keeps_generic_and_sysfs_names)
{
    struct made_machine made =
        make_machine(SERVER, (const char *[]){"cpuid", "Newcomer-99-1-0", NULL});
    parse_on(made.machine, "cycles,mem-loads,cpu/event=1/");
    assert_int_equal(try_on(made.machine, "uops_issued.any"), -ENOENT);
    assert_contains(error.remedy, "--events-dir");
    remove_machine(&made);
}

TEST(instr_completed_needs_its_model)
{
    struct made_machine made =
        make_machine(PENTIUM_4, (const char *[]){"cpuid", "GenuineIntel-15-2-7", NULL});
    assert_int_equal(try_on(made.machine, "instr_completed:NBOGUS"), -EINVAL);
    assert_contains(error.message, "models 3, 4 and 6");
    assert_contains(netburst_fault(made.machine, 0x5a00020000000000), "models 3, 4 and 6");
    assert_null(netburst_fault(made.machine, 0x4e00020000000000));
    remove_machine(&made);
}

TEST(mistakes_are_named_and_pointed_at)
{
    static const char *const cases[][2] = {
        {"^", "expected an event"},
        {"cycles,^,cs", "expected an event"},
        {"{^}", "expected an event"},
        {"^:u", "expected an event"},
        {"cs,^{cycles,faults", "never closed"},
        {"cycles^}", "closes no group"},
        {"{cs,^{cs}}", "inside another"},
        {"cycles ^cs", "expected ','"},
        {"cpu^/event=1", "never closed"},
        {"cpu/event=^/", "a value"},
        {"cpu/name=^'a/", "quote is never closed"},
        {"cpu/event=^x1/", "no event or term 'x1'"},
        {"cpu/umask=^-1/", "decimal or 0x"},
        {"cpu/config=^0x10000000000000000/", "64 bits"},
        {"^r10000000000000000", "too wide"},
        {"cpu/cmask=^256/", "the most is 0xff"},
        {"cpu/^period/", "needs a value"},
        {"cs/freq=^0/", "from 1 to"},
        {"cs/^umask=1/", "no term 'umask'"},
        {"cpu/slots,^mem-loads/", "names a second event"},
        {"cs/^branch_type=any/", "lacks perf's term"},
        {"cycles:u^x", "not a modifier"},
        {"r1a8:u^x", "not a modifier"},
        {"slots:^x", "not a modifier"},
        {"cycles:^", "expected modifiers"},
        {"cycles:ppp^p", "ppp"},
        {"cycles:^b", "lacks perf's modifier"},
        {"{cs}:^q", "not a modifier"},
        {"cs,^page-fualts", "Did you mean page-faults?"},
        {"^cylces:u", "Did you mean cycles?"},
        {"^sched:sched_swich", "Did you mean sched:sched_switch?"},
        {"^cpy/event=1/", "Did you mean cpu?"},
        {"^iTLB-stores", "no event is named"},
        {"^PAPI_FP_OPS", "presets that equal a generic event"},
        {"mem:^zz", "an address"},
        {"mem:0x10/^9", "1 to 8 bytes"},
        {"mem:0x10:^wx", "not both"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int at = (int)strcspn(cases[i][0], "^");
        char *text = text_format("%.*s%s", at, cases[i][0], cases[i][0] + at + 1);
        char *pointer = text_format("\n    %s\n    %*s^", text, at, "");
        if (try_on(server.machine, text) == 0)
            fail_msg("%s parsed", text);
        assert_contains(error.message, pointer);
        if (!strstr(error.remedy, cases[i][1]))
            assert_contains(error.message, cases[i][1]);
        assert_true(events_parse(&list, text, server.machine, NULL, NULL) < 0);
        free(pointer);
        free(text);
    }
    assert_int_equal(try_on(server.machine, "imc/by_rank/"), -EINVAL);
    assert_contains(error.message, "needs a value for umask");
}

TEST(limits_are_stated)
{
    char *text = allocate(3 * (EVENTS_MAX + 1), 1);
    for (size_t i = 0; i <= EVENTS_MAX; i++)
        memcpy(text + 3 * i, i == EVENTS_MAX ? "cs" : "cs,", 3);
    assert_int_equal(try_on(server.machine, text + 3), 0);
    assert_int_equal(try_on(server.machine, text), -E2BIG);
    assert_contains(error.message, "4096");
    memset(text, 'x', EVENT_NAME_MAX + 1);
    assert_int_equal(try_on(server.machine, text), -E2BIG);
    assert_contains(error.message, "1024");
    free(text);
}

TEST(papi_spellings_mean_what_perfs_do)
{
    static const char *const pairs[][2] = {
        {"perf::TASK-CLOCK", "task-clock"},
        {"PERF_COUNT_SW_PAGE_FAULTS", "page-faults"},
        {"perf_event:::perf::PAGE-FAULTS:u", "page-faults:u"},
        {"perf::perf_count_hw_instructions:k=1", "instructions:k"},
        {"perf_raw::r00c0:u=1:k=0", "r00c0:u"},
        {"cycles:k=0", "cycles:uh"},
        {"perf::PERF_COUNT_HW_CACHE_L1D:MISS:WRITE:u=1", "L1-dcache-store-misses:u"},
        {"PERF_COUNT_HW_CACHE_LL:READ:ACCESS", "LLC-loads"},
        {"ix86arch::LLC_MISSES:pinned=1:precise=2:mh=1", "cache-misses:DppH"},
        {"perf::CYCLES:period=1000:u=1", "cycles/period=1000/u"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct perf_event_attr wanted = parse_on(server.machine, pairs[i][1])->encodings->attr;
        const struct event *event = parse_on(server.machine, pairs[i][0]);
        assert_memory_equal(&event->encodings->attr, &wanted, sizeof wanted);
        assert_string_equal(event->name, pairs[i][0]);
    }
    const struct event *group = parse_on(hybrid.machine, "{perf::CYCLES:k=1,perf::CS}:u");
    assert_int_equal(group[0].encoding_count, 2);
    assert_int_equal(group[0].group, group[1].group);
    assert_false(group[0].encodings->attr.exclude_kernel || group[0].encodings->attr.exclude_user);
    assert_true(group[1].encodings->attr.exclude_kernel);

    assert_int_equal(try_on(server.machine, "cycles:u=2"), -EINVAL);
    assert_contains(error.message, "u takes a number from 0 to 1");
    assert_int_equal(try_on(server.machine, "cycles:u=0:k=0:h=0"), -EINVAL);
    assert_int_equal(try_on(server.machine, "perf::TASK-CLOK"), -ENOENT);
    assert_contains(error.remedy, "task-clock");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_give_their_type_and_config),
        cmocka_unit_test(modifiers_set_their_bits),
        cmocka_unit_test(settings_go_with_any_event),
        cmocka_unit_test(groups_are_numbered_across_calls),
        cmocka_unit_test(a_pmu_pattern_stands_for_its_boxes),
        cmocka_unit_test(a_tracepoint_pattern_gives_an_event_for_each_match),
        cmocka_unit_test(breakpoints_have_a_length_and_an_access),
        cmocka_unit_test(a_hybrid_cpu_gets_an_encoding_for_each_core_type),
        cmocka_unit_test(an_unknown_cpu_keeps_generic_and_sysfs_names),
        cmocka_unit_test(instr_completed_needs_its_model),
        cmocka_unit_test(mistakes_are_named_and_pointed_at),
        cmocka_unit_test(papi_spellings_mean_what_perfs_do),
        cmocka_unit_test(limits_are_stated),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
