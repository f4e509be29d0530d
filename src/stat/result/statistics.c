#include "stat/result/statistics.h"

#include <math.h>
#include <stdbool.h>

#include "support/memory.h"

/* A fifth of the values is set aside at each end. */
enum { TRIM_ONE_IN = 5 };

struct observations {
    VEC(double) values;
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_INCONCLUSIVE] = "inconclusive",
                                        [VERDICT_SAME] = "same",
                                        [VERDICT_BETTER] = "better",
                                        [VERDICT_WORSE] = "worse"};
    return names[verdict];
}

/* P(|T| < sqrt(degrees) tan(angle)), by the finite series of Abramowitz and Stegun, 26.7.3-4. */
static double t_within(double angle, unsigned degrees)
{
    bool odd = degrees % 2;
    double cosine = cos(angle), term = odd ? cosine : 1, sum = 0;
    for (unsigned power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_t(double risk, double degrees)
{
    /* Rounding the degrees down only widens an interval, and past this many, hardly. */
    unsigned whole = (unsigned)fmin(fmax(degrees, 1), 200);
    double low = 0, high = M_PI_2;
    while (high - low > 1e-12) {
        double middle = (low + high) / 2;
        *(t_within(middle, whole) < 1 - risk ? &low : &high) = middle;
    }
    return sqrt(whole) * tan(high);
}

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static struct observations sorted_known(const double *values, size_t count)
{
    struct observations sample = {0};
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            VEC_PUSH(&sample.values, values[i]);
    VEC_SORT(&sample.values, by_size);
    return sample;
}

double median_of(const double *values, size_t count)
{
    struct observations sample = sorted_known(values, count);
    size_t n = sample.values.len;
    double median = n ? (sample.values.at[(n - 1) / 2] + sample.values.at[n / 2]) / 2 : NAN;
    VEC_FREE(&sample.values);
    return median;
}

/* The error of a trimmed mean comes from the values with the trimmed ones moved in to the edges. */
static struct estimate trimmed_mean(const double *sorted, size_t count)
{
    size_t trim = count / TRIM_ONE_IN, kept = count - 2 * trim;
    double low = sorted[trim], high = sorted[count - 1 - trim], sum = 0, squares = 0;
    for (size_t i = trim; i < trim + kept; i++)
        sum += sorted[i] - low;
    double moved_mean = low + (sum + (double)trim * (high - low)) / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fmax(sorted[i], low), high) - moved_mean, 2);
    return (struct estimate){
        .value = low + sum / (double)kept,
        .error = kept > 1 ? sqrt(squares / (double)(kept * (kept - 1))) : NAN,
        .degrees = (double)kept - 1,
        .runs = (double)count,
    };
}

struct estimate estimate_of(const double *values, size_t count)
{
    struct observations sample = sorted_known(values, count);
    struct estimate estimate = {.value = NAN, .error = NAN};
    if (sample.values.len)
        estimate = trimmed_mean(sample.values.at, sample.values.len);
    VEC_FREE(&sample.values);
    return estimate;
}

/* `shift` is B - A: of their logarithms if `base` is NAN, and otherwise from that value of A. */
static struct change judge(struct estimate shift, double base, const struct change_rules *rules)
{
    double margin = shift.error == 0 ? 0 : student_t(rules->risk, shift.degrees) * shift.error;
    double shifts[] = {shift.value, shift.value - margin, shift.value + margin}, ratios[3];
    for (size_t i = 0; i < COUNT_OF(shifts); i++)
        ratios[i] = isnan(base)        ? exp(shifts[i])
                    : shifts[i] == 0   ? 1
                    : isnan(shifts[i]) ? NAN
                    : base > 0         ? fmax(1 + shifts[i] / base, 0)
                                       : NAN;
    struct change change = {ratios[0], ratios[1], ratios[2], VERDICT_INCONCLUSIVE};
    if (change.low >= 1 - rules->tolerance && change.high <= 1 + rules->tolerance)
        change.verdict = VERDICT_SAME;
    else if (shift.value - margin > 0)
        change.verdict = VERDICT_WORSE;
    else if (shift.value + margin < 0)
        change.verdict = VERDICT_BETTER;
    return change;
}

struct pair_survey {
    bool has_zero, differs;
};

static struct pair_survey survey_pairs(const double *a, const double *b, size_t count)
{
    struct pair_survey survey = {0};
    for (size_t i = 0; i < count; i++) {
        double difference = b[i] - a[i];
        if (isnan(difference))
            continue;
        survey.has_zero |= a[i] <= 0 || b[i] <= 0;
        survey.differs |= difference != 0;
    }
    return survey;
}

struct change change_of_pairs(const double *a, const double *b, size_t count,
                              const struct change_rules *rules)
{
    struct pair_survey survey = survey_pairs(a, b, count);
    double *shifts = allocate(count, sizeof *shifts), base = median_of(a, count);
    for (size_t i = 0; i < count; i++)
        shifts[i] = survey.has_zero ? b[i] - a[i] : log(b[i] / a[i]);
    struct estimate shift = estimate_of(shifts, count);
    free(shifts);

    /* Small counts tie by chance, and trimming could leave nothing but ties. So each pair is
     * taken to be uncertain by at least one step. */
    double least_error = rules->step / (survey.has_zero ? 1 : base) / sqrt(shift.degrees + 1);
    if (survey.differs && shift.error < least_error)
        shift.error = least_error;
    return judge(shift, survey.has_zero ? base : NAN, rules);
}

static struct estimate as_logarithm(struct estimate estimate)
{
    estimate.error /= estimate.value;
    estimate.value = log(estimate.value);
    return estimate;
}

static struct estimate with_error(struct estimate estimate, struct estimate other)
{
    if (isnan(estimate.error)) {
        estimate.error = other.error * sqrt(other.runs / estimate.runs);
        estimate.degrees = other.degrees;
    }
    return estimate;
}

struct change change_of_estimates(struct estimate a, struct estimate b,
                                  const struct change_rules *rules)
{
    bool positive = a.value > 0 && b.value > 0, borrowed = isnan(a.error) || isnan(b.error);
    double base = positive ? NAN : a.value;
    if (positive) {
        a = as_logarithm(a);
        b = as_logarithm(b);
    }
    a = with_error(a, b);
    b = with_error(b, a);
    struct estimate shift = {.value = b.value - a.value, .error = hypot(a.error, b.error)};
    shift.degrees = borrowed ? a.degrees /* otherwise Welch's */
                             : pow(shift.error, 4) /
                                   (pow(a.error, 4) / a.degrees + pow(b.error, 4) / b.degrees);
    return judge(shift, base, rules);
}
