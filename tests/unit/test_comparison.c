/* The statistics of tacho compare, on simulated runs whose truth is known. */
#include <math.h>
#include <stdio.h>

#include "stat/compare/comparison.h"
#include "testing.h"

enum { TRIALS = 1000, EVENTS = 8 };

static unsigned short seed[3];

static double uniform(double low, double high)
{
    return low + (high - low) * erand48(seed);
}

static double normal(void)
{
    return sqrt(-2 * log(1 - erand48(seed))) * cos(uniform(0, 2 * M_PI));
}

/* 2% noise, and one run in twenty takes from 1.2 to 4 times as long. */
static double noisy(double typical)
{
    return typical * (1 + 0.02 * normal()) * (erand48(seed) < 0.05 ? uniform(1.2, 4) : 1);
}

/* Everything is noisy by itself, which gives chance the most ways to find a difference. */
static void add_run(struct comparison *comparison, size_t contender, double ns)
{
    struct result result = result_empty();
    result.elapsed_ns = (uint64_t)noisy(ns);
    result.user_ns = noisy(ns);
    result.system_ns = 0;
    for (int i = 0; i < EVENTS; i++) {
        char name[] = {(char)('a' + i), 0};
        double count = i < 2 ? floor(uniform(0, 3)) + 40 * i : noisy(ns); /* small counts tie */
        result_add_event(&result.counts, name, "",
                         (struct tacho_reading){(uint64_t)count, .status = TACHO_COUNTED});
    }
    comparison_add_result(comparison, contender, &result);
    result_free(&result);
}

struct shares {
    double any_different, wall_time_worse, truth_in_interval;
};

/* The machine drifts by up to 20% over a comparison, and wanders besides. */
static void simulate(struct comparison *comparison, size_t runs, double slowdown)
{
    comparison_add_contender(comparison, "A", false);
    comparison_add_contender(comparison, "B", false);
    double ns = 1e8, drift = uniform(-0.2, 0.2) / (double)(2 * runs);
    for (size_t turn = 0; turn < 2 * runs; turn++) {
        size_t contender = (turn + turn / 2) % 2;
        ns *= 1 + drift + 0.005 * normal();
        add_run(comparison, contender, contender ? ns * slowdown : ns);
    }
    comparison_judge(comparison, 0.01);
}

static struct shares shares_of(size_t runs, double slowdown)
{
    memcpy(seed, (unsigned short[]){1, 2, (unsigned short)runs}, sizeof seed);
    struct shares shares = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct comparison comparison = {0};
        simulate(&comparison, runs, slowdown);
        const struct contender *b = &comparison.contenders.at[1];
        bool different = false;
        VEC_EACH(series, &b->series)
            different |= series->change.verdict >= VERDICT_BETTER;
        struct change wall = b->series.at[0].change;
        shares.any_different += different * 100.0 / TRIALS;
        shares.wall_time_worse += (wall.verdict == VERDICT_WORSE) * 100.0 / TRIALS;
        shares.truth_in_interval += (wall.low < slowdown && slowdown < wall.high) * 100.0 / TRIALS;
        comparison_free(&comparison);
    }
    return shares;
}

TEST(equal_commands_are_seldom_called_different)
{
    const size_t runs[] = {2, 3, 5, 10, 30, 100};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        double share = shares_of(runs[i], 1).any_different;
        print_message("%zu runs: different in %.2f%% of comparisons\n", runs[i], share);
        assert_true(share <= 5);
    }
}

TEST(a_5_percent_slowdown_is_found)
{
    struct shares shares = shares_of(30, 1.05);
    print_message("found in %.2f%% of comparisons\n", shares.wall_time_worse);
    assert_true(shares.wall_time_worse >= 95);
    assert_true(shares.truth_in_interval >= 95);
}

TEST(t_is_as_in_the_tables)
{
    assert_float_equal(student_t(0.05, 1), 12.706, 1e-3);
    assert_float_equal(student_t(0.05, 2), 4.303, 1e-3);
    assert_float_equal(student_t(0.01, 5), 4.032, 1e-3);
    assert_float_equal(student_t(0.001, 30), 3.646, 1e-3);
    assert_float_equal(student_t(0.05, 1e9), 1.96, 0.02);
}

static const struct change_rules rules = {.risk = 0.05, .tolerance = 0.01, .step = 1};

TEST(a_trimmed_mean_is_as_worked_by_hand)
{
    /* Kept: 3 to 8. Moved in: 3 3 3 4 5 6 7 8 8 8, whose squares about 5.5 add up to 42.5. */
    const double values[] = {8, 1000, 1, 4, NAN, 2, 3, 7, 6, 5, 9};
    struct estimate estimate = estimate_of(values, COUNT_OF(values));
    assert_float_equal(estimate.value, 5.5, 1e-6);
    assert_float_equal(estimate.error, sqrt(42.5 / (6 * 5)), 1e-6);
    assert_true(estimate.degrees == 5);
    assert_true(median_of(values, COUNT_OF(values)) == 5.5);
}

static struct change of_constants(double a, double b)
{
    return change_of_pairs((double[]){a, a, a, a}, (double[]){b, b, b, b}, 4, &rules);
}

TEST(exact_counts_get_exact_verdicts)
{
    assert_int_equal(of_constants(25, 25).verdict, VERDICT_SAME);
    assert_int_equal(of_constants(0, 0).verdict, VERDICT_SAME);
    assert_int_equal(of_constants(1000, 1005).verdict, VERDICT_SAME);
    assert_int_equal(of_constants(1000, 1020).verdict, VERDICT_WORSE);
    assert_int_equal(of_constants(4, 0).verdict, VERDICT_BETTER);
    assert_true(of_constants(4, 0).ratio == 0);
    assert_int_equal(of_constants(0, 4).verdict, VERDICT_WORSE);
    assert_true(isnan(of_constants(0, 4).ratio));
    assert_int_equal(of_constants(NAN, 4).verdict, VERDICT_INCONCLUSIVE);
}

TEST(single_runs_give_a_ratio_and_no_verdict)
{
    struct estimate one = {100, NAN, 0, 1}, two = {200, NAN, 0, 1}, many = {200, 1, 9, 10};
    struct change change = change_of_estimates(one, two, &rules);
    assert_float_equal(change.ratio, 2, 1e-6);
    assert_true(isnan(change.low) && change.verdict == VERDICT_INCONCLUSIVE);

    /* The single run is taken to vary by 0.5% * sqrt(10); t is 2.262. */
    change = change_of_estimates(one, many, &rules);
    assert_float_equal(change.high, 2 * exp(2.262 * 0.005 * sqrt(11)), 1e-3);
    assert_int_equal(change.verdict, VERDICT_WORSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_commands_are_seldom_called_different),
        cmocka_unit_test(a_5_percent_slowdown_is_found),
        cmocka_unit_test(t_is_as_in_the_tables),
        cmocka_unit_test(a_trimmed_mean_is_as_worked_by_hand),
        cmocka_unit_test(exact_counts_get_exact_verdicts),
        cmocka_unit_test(single_runs_give_a_ratio_and_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
