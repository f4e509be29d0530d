/* Waits, from the switch records of a gated and an ungated event. */
#include "perfdata/encode.h"
#include "record/off_cpu.h"
#include "testing.h"

static const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                           PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD};

static void add_period(void *total, const void *record)
{
    struct sample sample;
    assert_true(decode_sample(&attr, record, &sample));
    *(uint64_t *)total += sample.period;
}

static uint64_t waited_in_order(const char *story, bool gated_first)
{
    uint64_t total = 0, end_ns = 0;
    struct off_cpu waits = {.attr = &attr, .emit = add_period, .context = &total};
    struct gate_position last = {.open = true};
    bool is_open = true;
    for (uint64_t time = 1; *story; story++, time++) {
        if (strchr("[]()|", *story))
            is_open = strchr("[(", *story);
        if (strchr("()", *story))
            last = (struct gate_position){is_open, time};
        if (*story == '|')
            end_ns = time;
        if (!strchr("aAbB", *story))
            continue;
        struct perf_event_header record = {
            PERF_RECORD_SWITCH, *story >= 'a' ? PERF_RECORD_MISC_SWITCH_OUT : 0, sizeof record};
        struct origin origin = {.tid = strchr("aA", *story) ? 1 : 2, .time = time};
        if (is_open && gated_first)
            off_cpu_take_switch(&waits, &record, &origin, true);
        off_cpu_take_switch(&waits, &record, &origin, false);
        if (is_open && !gated_first)
            off_cpu_take_switch(&waits, &record, &origin, true);
    }
    off_cpu_end_all(&waits, end_ns, last);
    off_cpu_forget_all(&waits);
    return total;
}

/* Each character takes a nanosecond. Threads block at a and b, and wake at A and B. The program
 * opens the gate at [ and closes it at ], as tacho does at ( and ). The run ends at |. */
static uint64_t waited(const char *story)
{
    uint64_t total = waited_in_order(story, true);
    assert_int_equal(waited_in_order(story, false), total);
    return total;
}

TEST(a_wait_counts_if_the_gate_is_open_at_both_its_ends)
{
    assert_int_equal(waited("a..A.a.A|"), 5);
    assert_int_equal(waited("a].[A|"), 4);
    assert_int_equal(waited("a]A[|"), 0);
    assert_int_equal(waited("]a[A|"), 0);
    assert_int_equal(waited("a]A.a[A|"), 0);
    assert_int_equal(waited("a]A[a.A|"), 2);
}

TEST(a_wait_that_outlasts_the_run_counts_up_to_its_end)
{
    assert_int_equal(waited("a..|"), 3);
    assert_int_equal(waited(").[a..|"), 3);
    assert_int_equal(waited("a)...(.|"), 7);
    assert_int_equal(waited("a)b(.|"), 5);
    assert_int_equal(waited("a..|.AaA"), 3);
    assert_int_equal(waited("a]Aa[b.|"), 2);
}

TEST(but_not_if_the_gate_had_closed)
{
    assert_int_equal(waited("a]b.|"), 0);
    assert_int_equal(waited("a)....|"), 0);
    assert_int_equal(waited("....a)|"), 0);
    assert_int_equal(waited("a)(]b.|"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_counts_if_the_gate_is_open_at_both_its_ends),
        cmocka_unit_test(a_wait_that_outlasts_the_run_counts_up_to_its_end),
        cmocka_unit_test(but_not_if_the_gate_had_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
