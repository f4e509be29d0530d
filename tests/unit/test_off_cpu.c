/* A thread's time, from the switch records of a gated and an ungated event, and from wakeups. */
#include "perfdata/encode.h"
#include "record/off_cpu.h"
#include "testing.h"

#define STEP_NS UINT64_C(10000000)

static const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IDENTIFIER |
                                                           PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                           PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD};

struct steps {
    uint64_t in[THREAD_STATES];
};

static void add_period(void *steps, const void *record)
{
    struct sample sample;
    assert_true(decode_sample(&attr, record, &sample));
    if (sample.origin.tid == 1)
        ((struct steps *)steps)->in[sample.origin.id] += sample.period / STEP_NS;
}

static void take_switch(struct switches *switches, char letter, uint64_t time, bool is_open,
                        bool gated_first)
{
    struct thread_switch change = {
        {1, strchr("bB", letter) ? 2 : 1, .time = time}, letter >= 'a', letter == 'p'};
    if (is_open && gated_first)
        switches_take(switches, &change, true);
    switches_take(switches, &change, false);
    if (is_open && !gated_first)
        switches_take(switches, &change, true);
}

static struct steps play(const char *story, bool gated_first)
{
    struct steps steps = {0};
    struct off_cpu off_cpu = {
        &attr,
        {0, THREAD_ON_CPU, THREAD_RUNNABLE, THREAD_BLOCKED},
        .emit = add_period,
        .context = &steps,
        .sees_wakeups = true,
        .has_clock_periods = true,
        .clock_interval_ns = 3 * STEP_NS,
    };
    struct switches switches = {off_cpu_take_switch, off_cpu_move_gate, &off_cpu,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    switches_expect_move(&switches, (struct gate_move){STEP_NS, true});
    bool is_open = true;
    for (uint64_t time = STEP_NS; *story; story++, time += STEP_NS) {
        struct origin first = {1, 1, .time = time};
        if (strchr("[]()|", *story))
            is_open = strchr("[(", *story);
        if (strchr("()|", *story))
            switches_expect_move(&switches, (struct gate_move){time, is_open});
        switches_advance(&switches, time);
        if (strchr("aApbB", *story))
            take_switch(&switches, *story, time, is_open, gated_first);
        else if (*story == 'w')
            off_cpu_take_wakeup(&off_cpu, 1, time);
        else if (*story == 'z' || *story == 'r')
            off_cpu_find_thread(&off_cpu, &first, *story == 'z');
        else if (*story == 's')
            steps.in[THREAD_ON_CPU] +=
                off_cpu_take_clock_sample(&off_cpu, &first, 3 * STEP_NS) / STEP_NS;
        else if (*story == 'f')
            off_cpu_take_fork(&off_cpu, &first);
        else if (*story == 'x')
            off_cpu_take_exit(&off_cpu, 1, time);
        else if (*story == '?')
            off_cpu_take_loss(&off_cpu);
    }
    switches_free(&switches);
    off_cpu_free(&off_cpu);
    return steps;
}

/* Each character takes a step of time. The thread blocks at a, is preempted at p, is woken at w and
 * runs at A; another blocks at b and runs at B. It is found asleep at z or running at r, is born at
 * f and exits at x. Its clock, whose period is 3, samples at s. Records are lost at ?. The program
 * opens the gate at [ and closes it at ], as tacho does at ( and ). The run ends at |. */
#define assert_times(story, on_cpu, runnable, blocked)          \
    for (int gated_first = 0; gated_first < 2; gated_first++) { \
        struct steps steps = play(story, gated_first);          \
        assert_int_equal(steps.in[THREAD_ON_CPU], on_cpu);      \
        assert_int_equal(steps.in[THREAD_RUNNABLE], runnable);  \
        assert_int_equal(steps.in[THREAD_BLOCKED], blocked);    \
    }

TEST(the_three_times_make_up_a_life)
{
    assert_times("f.A..a...w.A.p..A.x.|", 7, 7, 4);
    assert_times("a..A.a.A|", 3, 0, 5);
    assert_times("A.wa..A|", 4, 3, 0); /* woken on its way out */
    assert_times("A.w.a.w.A|", 5, 2, 2);
    assert_times("A..s..s.|", 8, 0, 0);
    assert_times("As.a.As|", 5, 0, 2); /* the samples claim 6 */
    assert_times("f...|", 0, 0, 0);    /* not followed */
}

TEST(a_thread_that_was_there_counts_from_the_start)
{
    assert_times("z...|", 0, 0, 4);
    assert_times("z..w.A|", 1, 2, 3);
    assert_times("r..w.A|", 1, 2, 3);
    assert_times("r.A.|", 2, 2, 0);
    assert_times("z.a.|", 2, 0, 2);
    assert_times("r...|", 4, 0, 0);
}

TEST(a_wait_is_cut_where_tacho_moves_the_gate)
{
    assert_times("a..|.AaA", 0, 0, 3);
    assert_times("a)...(.|", 0, 0, 3);
    assert_times("a)b(.|", 0, 0, 3);
    assert_times("a)....|", 0, 0, 1);
    assert_times(").a.(.A|", 1, 0, 2);
    assert_times("a.)A.a(.A|", 1, 0, 4);
}

TEST(where_the_program_moves_it_only_what_is_certain_counts)
{
    assert_times("a].[A|", 1, 0, 4); /* nothing shows that it was closed */
    assert_times("a]A[|", 0, 0, 0);
    assert_times("]a[A|", 1, 0, 0);
    assert_times("a]A.a[A|", 1, 0, 0);
    assert_times("a]A[a.A|", 1, 0, 2);
    assert_times(").[a..|", 0, 0, 3);
    assert_times("a]Aa[b.|", 0, 0, 2);
    assert_times("a]b.|", 0, 0, 0);
    assert_times("a.b]B.|", 0, 0, 2);
}

TEST(a_loss_drops_only_what_it_puts_in_doubt)
{
    assert_times("a.?..|", 0, 0, 5);
    assert_times("a.?.a.A|", 1, 0, 2);
    assert_times("A.?.A.|", 2, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_three_times_make_up_a_life),
        cmocka_unit_test(a_thread_that_was_there_counts_from_the_start),
        cmocka_unit_test(a_wait_is_cut_where_tacho_moves_the_gate),
        cmocka_unit_test(where_the_program_moves_it_only_what_is_certain_counts),
        cmocka_unit_test(a_loss_drops_only_what_it_puts_in_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
