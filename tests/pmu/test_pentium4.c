/* The faults of Linux's Pentium 4 driver. */
#include "counted.h"
#include "event/site.h"

#include <sys/ioctl.h>

enum { LOOP = 20000000 };

/* Instructions and mispredicted branches both need the first CRU_ESCR. */
TEST(events_that_clash_take_turns)
{
    need_model(PENTIUM4);
    for (int thread = 0; thread <= 1; thread++) {
        move_to_cpu(thread);
        struct result result =
            stat_as(AS_USER, "-e instructions,branch-misses,branches regions plain_loop %d", LOOP);
        const struct result_event *events = result.counts.events.at;
        assert_within(events[0].reading.value, LOOP, 8);
        assert_within(events[1].reading.value, LOOP / 100.0, 8);
        assert_true(events[0].reading.running_ns + events[1].reading.running_ns <=
                    events[0].reading.enabled_ns);
        result_free(&result);
    }
}

TEST(groups_that_do_not_clash_are_exact)
{
    need_model(PENTIUM4);
    struct result result =
        stat_as(AS_ROOT, "-e {cycles,instructions},{branches} regions plain_loop 2000000");
    VEC_EACH(event, &result.counts.events)
        assert_int_equal(event->reading.status, TACHO_COUNTED);
    result_free(&result);
}

TEST(sampled_events_that_clash_take_turns)
{
    need_model("pentium4");
    const char *samples =
        printed_by(AS_USER, 0,
                   "cd \\$(mktemp -d) && tacho record -q -e instructions/period=200000/,"
                   "branch-misses/period=2000/ regions plain_loop 40000000 && "
                   "perf script -G -F event | grep -c misses");
    assert_in_range(last_number(samples), 70, 130);
}

static void check_unsupported(const char *event, const char *cause)
{
    struct result result = stat_as(AS_ROOT, "-e %s,instructions true", event);
    assert_int_equal(result.counts.events.at->reading.status, TACHO_UNSUPPORTED);
    assert_contains(note_in(&result, "cannot-count"), cause);
    result_free(&result);
}

TEST(what_the_driver_accepts_but_cannot_do_is_unsupported)
{
    need_model("pentium4");
    set_watchdog(true);
    check_unsupported("ref-cycles", "no such generic event");
    check_unsupported("stalled-cycles-frontend", "no such generic event");
    check_unsupported("cycles:u", "nmi_watchdog=0");
    check_unsupported("global_power_events:RUNNING", "nmi_watchdog=0");
    check_unsupported("retired_mispred_branch_type:CONDITIONAL", "second hyperthread");
    assert_contains(printed_by(AS_ROOT, 125, "tacho record -e instructions:p true"), "precise");
    assert_contains(printed_by(AS_ROOT, 125, "tacho record --call-graph lbr true"),
                    "branch records");
    assert_contains(printed_by(AS_ROOT, 0, "tacho record -e cycles:P true"), "is not precise");
}

/* It leaves an odd period in the counter of instructions. */
static void sample_for_a_moment(void)
{
    struct perf_event_attr attr = {.config = PERF_COUNT_HW_INSTRUCTIONS, .sample_period = 1 << 30};
    int fd = event_site_open(&EVENT_SITE_SELF, &attr, -1);
    assert_true(fd >= 0);
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    close(fd);
}

static struct tacho_reading count_across_moves(void (*meanwhile)(void))
{
    struct tacho_counters *counters;
    struct tacho_reading reading;
    assert_int_equal(tacho_counters_open(&counters, "instructions:u", NULL, NULL), 0);
    for (int stint = 0; stint < 8; stint++) {
        move_to_cpu(stint / 2 % 2);
        tacho_counters_start(counters);
        run_instructions(100000 * (uint64_t)(stint + 1));
        tacho_counters_stop(counters);
        if (meanwhile && stint == 0)
            meanwhile();
    }
    tacho_counters_read(counters, &reading, 1);
    tacho_counters_close(counters);
    return reading;
}

TEST(stale_periods_spoil_no_count)
{
    need_model("pentium4-literal");
    for (int thread = 0; thread <= 1; thread++) {
        move_to_cpu(thread);
        sample_for_a_moment();
    }
    struct tacho_reading reading = count_across_moves(NULL);
    assert_int_equal(reading.status, TACHO_COUNTED);
    assert_within(reading.value, 3600000, 0.1);
}

TEST(a_count_that_a_sampler_has_spoiled_is_unknown)
{
    need_model("pentium4-literal");
    struct tacho_reading reading = count_across_moves(sample_for_a_moment);
    assert_int_equal(reading.status, TACHO_NOT_COUNTED);
    assert_true(reading.flags & TACHO_READING_SPOILED);
}

TEST(sampling_with_stale_periods_is_refused)
{
    need_model("pentium4-literal");
    assert_contains(printed_by(AS_ROOT, 125, "tacho record -e instructions true"), "wrong periods");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_that_clash_take_turns),
        cmocka_unit_test(groups_that_do_not_clash_are_exact),
        cmocka_unit_test(sampled_events_that_clash_take_turns),
        cmocka_unit_test(what_the_driver_accepts_but_cannot_do_is_unsupported),
        cmocka_unit_test(stale_periods_spoil_no_count),
        cmocka_unit_test(a_count_that_a_sampler_has_spoiled_is_unknown),
        cmocka_unit_test(sampling_with_stale_periods_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
