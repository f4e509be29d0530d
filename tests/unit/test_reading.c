/* The arithmetic of readings, and the user-page protocol on constructed pages. */
#include "count/bank.h"
#include "count/reading.h"
#include "count/user_page.h"
#include "stat/measure/call_sums.h"
#include "testing.h"

static struct tacho_reading reading(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
    struct tacho_reading made = {.raw = raw, .enabled_ns = enabled_ns, .running_ns = running_ns};
    reading_settle(&made);
    return made;
}

#define assert_reading(actual, wanted_status, wanted_value) \
    do {                                                    \
        struct tacho_reading actual_ = actual;              \
        assert_int_equal(actual_.status, wanted_status);    \
        assert_int_equal(actual_.value, wanted_value);      \
    } while (0)

TEST(scaling_neither_overflows_nor_divides_by_zero)
{
    assert_reading(reading(7, 100, 100), TACHO_COUNTED, 7);
    assert_reading(reading(0, 100, 100), TACHO_COUNTED, 0);
    assert_reading(reading(9000000000, 20000000000, 10000000000), TACHO_SCALED, 18000000000);
    assert_reading(reading(UINT64_MAX / 2, 1000, 1), TACHO_SCALED, UINT64_MAX);
    assert_reading(reading(0, 100, 0), TACHO_NOT_COUNTED, 0);
    assert_reading(reading(0, 0, 0), TACHO_NOT_COUNTED, 0);
}

TEST(a_count_without_times_is_kept_and_flagged)
{
    assert_reading(reading(42, 0, 0), TACHO_COUNTED, 42);
    assert_int_equal(reading(42, 0, 0).flags, TACHO_READING_NO_TIMES);
}

TEST(an_interval_is_scaled_by_its_own_times)
{
    struct tacho_reading first = reading(100, 1000, 100), second = reading(110, 2000, 1100);
    assert_true(second.value < first.value);
    assert_reading(tacho_reading_between(&first, &second), TACHO_COUNTED, 10);
    struct tacho_reading starved = reading(110, 3000, 1100), shared = reading(120, 4000, 1600);
    assert_reading(tacho_reading_between(&second, &starved), TACHO_NOT_COUNTED, 0);
    assert_reading(tacho_reading_between(&starved, &shared), TACHO_SCALED, 20);
    assert_reading(tacho_reading_between(&shared, &first), TACHO_NOT_COUNTED, 0);
    struct tacho_reading denied = {.status = TACHO_DENIED};
    assert_reading(tacho_reading_between(&denied, &denied), TACHO_DENIED, 0);
}

static struct tacho_reading sum_of(struct tacho_reading a, struct tacho_reading b)
{
    struct tacho_reading sum = {0};
    reading_add(&sum, &a);
    reading_add(&sum, &b);
    return sum;
}

TEST(a_sum_scales_each_part_by_itself)
{
    struct tacho_reading exact = reading(10, 100, 100), starved = reading(0, 300, 0);
    assert_reading(sum_of(exact, exact), TACHO_COUNTED, 20);
    assert_reading(sum_of(exact, reading(1000, 100, 50)), TACHO_SCALED, 2010);
    assert_reading(sum_of(reading(0, 0, 0), exact), TACHO_COUNTED, 10);
    assert_reading(sum_of(exact, starved), TACHO_SCALED, 40);
    assert_reading(sum_of(starved, exact), TACHO_SCALED, 40);
    assert_reading(sum_of(starved, starved), TACHO_NOT_COUNTED, 0);
    assert_reading(sum_of(exact, (struct tacho_reading){.status = TACHO_DENIED}), TACHO_DENIED, 0);
}

static struct perf_event_mmap_page page;
static uint64_t counter_value, clock_value;
static uint32_t counter_asked;
static void (*interruption)(void);

static uint64_t fake_counter(uint32_t number)
{
    counter_asked = number;
    uint64_t value = counter_value;
    void (*happening)(void) = interruption;
    interruption = NULL;
    if (happening)
        happening();
    return value;
}

static uint64_t fake_clock(void)
{
    return clock_value;
}

/* As the kernel does it: a counter starts below zero, and the offset makes up for that. */
static void schedule(uint32_t index, uint16_t width, uint64_t count, int64_t start)
{
    page = (struct perf_event_mmap_page){.lock = page.lock + 2,
                                         .index = index,
                                         .pmc_width = width,
                                         .offset = (int64_t)count - start};
    page.cap_user_rdpmc = 1;
    counter_value = (uint64_t)start & UINT64_MAX >> (64 - width);
}

static uint64_t read_count(void)
{
    uint64_t count = 0;
    uint32_t sequence;
    do {
        sequence = page_begin(&page);
        assert_true(page_count(&page, fake_counter, &count));
    } while (page_changed(&page, sequence));
    return count;
}

TEST(a_sliver_of_a_turn_does_not_stand_for_a_whole_call)
{
    const struct tacho_reading calls[] = {reading(1, 1000, 10), reading(0, 1000, 0),
                                          reading(990, 1000, 990)};
    struct call_sum sum = {0};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        call_sum_add(&sum, &calls[i], 0);
    assert_reading(sum.inclusive, TACHO_SCALED, 991 * 3);
}

TEST(a_counter_is_sign_extended_from_its_width)
{
    const uint16_t widths[] = {32, 40, 48, 64}; /* arm64, Pentium 4, later x86, arm64's long */
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        schedule(3, widths[i], 5000000000000, -1000);
        counter_value += 400;
        assert_int_equal(read_count(), 5000000000400);
        assert_int_equal(counter_asked, 2);
        counter_value = 25; /* it has wrapped */
        assert_int_equal(read_count(), 5000000001025);
    }
    schedule((1 << 30) + 2, 48, 0, -0x7fffffffffff); /* Intel's fixed counter 1 */
    assert_int_equal(read_count(), 0);
    assert_int_equal(counter_asked, (1 << 30) + 1);
}

static void move_to_another_counter(void)
{
    schedule(5, 48, 777, -99999);
}

TEST(a_change_in_mid_read_starts_it_again)
{
    schedule(1, 48, 700, -1000);
    interruption = move_to_another_counter;
    assert_int_equal(read_count(), 777);
    assert_int_equal(counter_asked, 4);
}

TEST(an_unusable_page_touches_no_hardware)
{
    uint64_t count, enabled_ns, running_ns;
    counter_asked = 99;
    schedule(0, 48, 1, 0);
    assert_false(page_count(&page, fake_counter, &count));
    schedule(1, 48, 1, 0);
    page.cap_user_rdpmc = 0;
    assert_false(page_count(&page, fake_counter, &count));
    assert_int_equal(counter_asked, 99);
    assert_false(page_times(&page, fake_clock, &enabled_ns, &running_ns));
}

/* No event is mapped, so the instruction that reads a counter would fault. */
TEST(a_page_without_times_is_given_up_before_a_counter_is_read)
{
    schedule(1, 48, 1, 0);
    struct bank_counter counter = {.page = &page, .group_size = 1};
    struct bank bank = {.counters = {.at = &counter, .len = 1}, .end = &counter + 1};
    assert_int_equal(bank_read_path(&bank, 0), TACHO_READ_SYSCALL);
}

static void assert_time_since_update(uint64_t elapsed_ns)
{
    uint64_t enabled_ns = 0, running_ns = 0;
    page.cap_user_time = 1;
    page.time_enabled = 9000;
    page.time_running = 4000;
    assert_true(page_times(&page, fake_clock, &enabled_ns, &running_ns));
    assert_int_equal(enabled_ns, 9000 + elapsed_ns);
    assert_int_equal(running_ns, 4000 + elapsed_ns);
}

TEST(times_are_carried_forward_by_the_cycle_clock)
{
    /* A 4 GHz TSC after two years, when cycles * mult is far past 64 bits. */
    uint64_t at_update = UINT64_C(1) << 58;
    page = (struct perf_event_mmap_page){
        .time_mult = 1 << 29, .time_shift = 31, .time_offset = -(at_update / 4)};
    clock_value = at_update + 4000;
    assert_time_since_update(1000);

    /* A 56-bit Arm timer at 25 MHz that has wrapped since. */
    uint64_t mask = (UINT64_C(1) << 56) - 1;
    page = (struct perf_event_mmap_page){.time_mult = 40 << 20,
                                         .time_shift = 20,
                                         .time_mask = mask,
                                         .time_cycles = mask - 9,
                                         .time_offset = -((mask - 9) * 40)};
    page.cap_user_time_short = 1;
    clock_value = 15;
    assert_time_since_update(25 * 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_neither_overflows_nor_divides_by_zero),
        cmocka_unit_test(a_count_without_times_is_kept_and_flagged),
        cmocka_unit_test(an_interval_is_scaled_by_its_own_times),
        cmocka_unit_test(a_sum_scales_each_part_by_itself),
        cmocka_unit_test(a_sliver_of_a_turn_does_not_stand_for_a_whole_call),
        cmocka_unit_test(a_counter_is_sign_extended_from_its_width),
        cmocka_unit_test(a_change_in_mid_read_starts_it_again),
        cmocka_unit_test(an_unusable_page_touches_no_hardware),
        cmocka_unit_test(a_page_without_times_is_given_up_before_a_counter_is_read),
        cmocka_unit_test(times_are_carried_forward_by_the_cycle_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
