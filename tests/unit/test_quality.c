/* The notes on a recording that only hardware counters could have made. */

#include "base/clock.h"
#include "record/quality.h"
#include "testing.h"

/* One second of CPU time, for which an unprivileged user got all the samples of cycles. */
static struct notes notes_with(uint64_t system_ns, struct drain_losses losses)
{
    struct sampled_event cycles = {.encoding.attr = {.type = PERF_TYPE_HARDWARE,
                                                     .config = PERF_COUNT_HW_CPU_CYCLES,
                                                     .freq = true,
                                                     .sample_freq = 1000,
                                                     .exclude_kernel = true}};
    struct sampler sampler = {.request.events = {.at = &cycles, .len = 1}, .user_only = true};
    struct refiner refiner = {.totals = {.kept = 1000, .of_first_event = 1000}};
    struct run_outcome outcome = {
        .cpu_ns = NS_PER_S,
        .cpu_ns_known = true,
        .usage = {.user_ns = NS_PER_S - system_ns, .system_ns = system_ns},
        .usage_is_of_span = true};
    struct quality quality = {
        .sampler = &sampler, .refiner = &refiner, .losses = losses, .outcome = &outcome};
    struct notes notes = {0};
    assert_int_equal(machine_open(&quality.machine, NULL, NULL), 0);
    quality_add_notes(&quality, &notes);
    machine_close(quality.machine);
    return notes;
}

TEST(a_full_rate_of_cycles_does_not_hide_time_in_the_kernel)
{
    struct notes notes = notes_with(900 * NS_PER_MS, (struct drain_losses){0});
    assert_int_equal(notes.list.len, 1);
    assert_non_null(strstr(notes.list.at[0].text, "90% is missing"));
    assert_non_null(strstr(notes.list.at[0].text, "spent in the kernel"));
    notes_free(&notes);
}

TEST(a_little_time_in_the_kernel_is_a_detail)
{
    assert_int_equal(notes_with(15 * NS_PER_MS, (struct drain_losses){0}).list.len, 0);
    struct notes notes = notes_with(100 * NS_PER_MS, (struct drain_losses){0});
    assert_int_equal(notes.list.len, 1);
    assert_int_equal(notes.list.at[0].weight, NOTE_DETAIL);
    notes_free(&notes);
}

TEST(samples_that_the_hardware_dropped_are_told)
{
    struct quality quality = {.losses.in_hardware = 7};
    assert_int_equal(quality_lost(&quality, RING_SAMPLES), 7);
    assert_int_equal(quality_lost(&quality, RING_TRACKING), 0);
    struct notes notes = notes_with(0, quality.losses);
    assert_int_equal(notes.list.len, 1);
    assert_contains(notes.list.at[0].text, "7 samples were lost");
    notes_free(&notes);
}

TEST(lost_samples_of_a_group_are_said_to_move_its_counts)
{
    struct sampled_event leader = {.encoding.attr.sample_type = PERF_SAMPLE_READ};
    struct sampler sampler = {.request.events = {.at = &leader, .len = 1}};
    struct quality quality = {
        .sampler = &sampler, .refiner = &(struct refiner){0}, .outcome = &(struct run_outcome){0}};
    struct notes notes = {0};
    quality_add_notes(&quality, &notes);
    assert_int_equal(notes.list.len, 0);
    quality.losses.in_queue[RING_SAMPLES] = 1;
    quality_add_notes(&quality, &notes);
    assert_int_equal(notes.list.len, 2);
    assert_contains(notes.list.at[1].text, "charged to its next sample");
    notes_free(&notes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_rate_of_cycles_does_not_hide_time_in_the_kernel),
        cmocka_unit_test(a_little_time_in_the_kernel_is_a_detail),
        cmocka_unit_test(samples_that_the_hardware_dropped_are_told),
        cmocka_unit_test(lost_samples_of_a_group_are_said_to_move_its_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
