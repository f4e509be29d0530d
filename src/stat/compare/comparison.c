#include "stat/compare/comparison.h"

#include <math.h>
#include <unistd.h>

#include "base/text.h"
#include "support/memory.h"

void comparison_add_contender(struct comparison *comparison, const char *label, bool saved)
{
    VEC_PUSH(&comparison->contenders, {.label = label, .saved = saved});
}

/* A row can first appear in any round, as when a region is seldom entered. */
static struct series *series_up_to(struct contender *contender, size_t row, size_t rounds)
{
    while (contender->series.len <= row)
        VEC_PUSH(&contender->series, {.spread = NAN});
    struct series *series = &contender->series.at[row];
    while (series->values.len < rounds)
        VEC_PUSH(&series->values, NAN);
    return series;
}

static size_t rounds_of(const struct contender *contender)
{
    return contender->saved ? 1 : contender->runs;
}

void comparison_add_result(struct comparison *comparison, size_t index, const struct result *result)
{
    struct contender *contender = &comparison->contenders.at[index];
    contender->runs += result->runs;
    contender->span = MAX(contender->span, result_span(result));
    size_t rounds = rounds_of(contender);
    struct quantities quantities = result_quantities(result);
    VEC_EACH(quantity, &quantities.list) {
        if (quantity->kind == QUANTITY_METRIC) /* whether more is better is not known */
            continue;
        size_t row = quantity_row(&comparison->rows, quantity);
        struct series *series = series_up_to(contender, row, rounds);
        if (isnan(series->values.at[rounds - 1])) {
            series->values.at[rounds - 1] = quantity->value;
            series->spread = quantity->spread;
            series->unknown = quantity->unknown;
            series->shortfall = series->shortfall ?: quantity->shortfall;
            series->lacks_kernel = quantity->lacks_kernel;
        }
    }
    VEC_FREE(&quantities.list);
    note_merger_add(&contender->notes, &result->notes, rounds);
    if (result->exit_status && !contender->saved)
        notes_add_on(&comparison->notes, NOTE_CAVEAT, "exit-status", contender->label,
                     "%s ended with status %d, first in run %zu.", contender->label,
                     result->exit_status, rounds);
    else if (result->exit_status)
        notes_add_on(&comparison->notes, NOTE_CAVEAT, "exit-status", contender->label,
                     "%s ended with status %d.", contender->label, result->exit_status);
}

static struct estimate estimate_for(const struct contender *contender, size_t row)
{
    const struct series *series = &contender->series.at[row];
    if (!contender->saved)
        return estimate_of(series->values.at, series->values.len);
    double runs = (double)contender->runs;
    return (struct estimate){series->median, runs > 1 ? series->spread * series->median : NAN,
                             runs - 1, runs};
}

static struct change change_between(const struct contender *first, const struct contender *other,
                                    size_t row, const struct change_rules *rules)
{
    if (first->saved || other->saved)
        return change_of_estimates(estimate_for(first, row), estimate_for(other, row), rules);
    return change_of_pairs(first->series.at[row].values.at, other->series.at[row].values.at,
                           MIN(first->runs, other->runs), rules);
}

/* A run that did not enter a region spent nothing there. What no run could count stays unknown. */
static void fill_unentered(struct comparison *comparison, struct contender *contender, size_t row)
{
    const char *region = comparison->rows.list.at[row].region;
    struct series *series = &contender->series.at[row];
    if (!region || isnan(median_of(series->values.at, series->values.len)))
        return;
    size_t calls_row =
        quantity_row(&comparison->rows, &(struct quantity){.region = region, .name = "calls"});
    const double *calls = contender->series.at[calls_row].values.at;
    size_t rounds = series->values.len, entered = 0;
    for (size_t round = 0; round < rounds; round++)
        entered += calls[round] > 0;
    for (size_t round = 0; entered && round < rounds; round++)
        if (!(calls[round] > 0))
            series->values.at[round] = 0;
    if (row != calls_row || !entered || entered == rounds)
        return;
    char *subject = text_format("%s in %s", region, contender->label);
    notes_add_on(&comparison->notes, NOTE_CAVEAT, "entered-in-some-runs", subject,
                 "%s entered \"%s\" in %zu of its %zu runs; the others count as 0 there.",
                 contender->label, region, entered, rounds);
    free(subject);
}

/* Returns how many changes there are to judge. */
static size_t take_medians(struct comparison *comparison)
{
    const struct contender *first = comparison->contenders.at;
    size_t changes = 0;
    VEC_EACH(contender, &comparison->contenders) {
        for (size_t row = 0; row < comparison->rows.list.len; row++) {
            struct series *series = series_up_to(contender, row, rounds_of(contender));
            fill_unentered(comparison, contender, row);
            series->median = median_of(series->values.at, series->values.len);
            changes += contender != first && !comparison->rows.list.at[row].is_redundant &&
                       !isnan(series->median - first->series.at[row].median);
        }
    }
    return changes;
}

static bool lacks_error(const struct contender *contender, size_t row)
{
    struct estimate estimate = estimate_for(contender, row);
    return !isnan(estimate.value) && isnan(estimate.error);
}

static void note_missing_errors(struct comparison *comparison, const struct contender *other)
{
    for (size_t row = 0; row < comparison->rows.list.len; row++)
        if (lacks_error(comparison->contenders.at, row) && lacks_error(other, row))
            notes_add(&comparison->notes, NOTE_CAVEAT, "no-saved-error",
                      "Some means were saved without their error, and so have "
                      "no verdict. Save them again with tacho stat -r 10.");
}

static void note_limits(struct comparison *comparison, const struct contender *other)
{
    const struct contender *first = comparison->contenders.at;
    struct notes *notes = &comparison->notes;
    if (first->runs < 2 && other->runs < 2)
        notes_add(notes, NOTE_CAVEAT, "single-run",
                  "A single run tells nothing of the noise, so there is no verdict. Give "
                  "more --runs, or save results with tacho stat -r 10.");
    else if (first->saved || other->saved)
        notes_add(notes, NOTE_CAVEAT, "saved-result",
                  "A saved result was not run in turns with the others, so a change in the "
                  "machine's speed since then passes for a change in the command.");
    if ((first->saved && first->runs > 1) || (other->saved && other->runs > 1))
        note_missing_errors(comparison, other);
    note_unlike_spans(first->label, first->span, other->label, other->span, notes);
}

/* The results have notes on their events already. */
static void note_unknown_usage(struct comparison *comparison, const struct contender *contender)
{
    for (size_t row = 0; row < comparison->rows.list.len; row++) {
        const struct quantity *quantity = &comparison->rows.list.at[row];
        const struct series *series = &contender->series.at[row];
        if (quantity->kind == QUANTITY_USAGE && isnan(series->median) && series->unknown)
            notes_add_on(&comparison->notes, NOTE_INCOMPLETE, "unknown-usage", quantity->name,
                         "%s %s.", quantity->name, series->unknown);
    }
}

static void note_absent_regions(struct comparison *comparison, const struct contender *contender)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t row = 0; row < comparison->rows.list.len; row++) {
        const struct quantity *quantity = &comparison->rows.list.at[row];
        bool is_calls = quantity->region && text_equal(quantity->name, "calls");
        if (!is_calls || !isnan(contender->series.at[row].median))
            continue;
        first = first ?: quantity->region;
        count++;
    }
    if (count == 1)
        notes_add_on(&comparison->notes, NOTE_CAVEAT, "lacks-regions", contender->label,
                     "%s has no region \"%s\".", contender->label, first);
    else if (count)
        notes_add_on(&comparison->notes, NOTE_CAVEAT, "lacks-regions", contender->label,
                     "%s lacks %zu of the regions, such as \"%s\".", contender->label, count,
                     first);
}

static void note_absent_events(struct comparison *comparison, const struct contender *contender)
{
    char *names = text_copy("");
    for (size_t row = 0; row < comparison->rows.list.len; row++) {
        const struct quantity *quantity = &comparison->rows.list.at[row];
        if (quantity->kind == QUANTITY_EVENT && !quantity->region &&
            !contender->series.at[row].unknown)
            text_append(&names, ", ", "%s", quantity->name);
    }
    if (*names)
        notes_add_on(&comparison->notes, NOTE_INCOMPLETE, "lacks-totals", contender->label,
                     "%s has no total of %s. Give every side the same -e.", contender->label,
                     names);
    free(names);
}

static double step_of(const char *unit)
{
    return text_equal(unit, "bytes") ? getpagesize() : !*unit;
}

void comparison_judge(struct comparison *comparison, double tolerance)
{
    size_t changes = take_medians(comparison);
    /* Bonferroni: the changes share the risk, however they depend on each other. Half of it is
     * held back, since t intervals of trimmed means are only approximate. */
    struct change_rules rules = {COMPARISON_RISK / 2 / (double)MAX(changes, 1), tolerance, 0};
    const struct contender *first = comparison->contenders.at;
    VEC_EACH(contender, &comparison->contenders) {
        note_merger_tell(&contender->notes, "run", contender->label, &comparison->notes);
        note_unknown_usage(comparison, contender);
        note_absent_events(comparison, contender);
        note_absent_regions(comparison, contender);
        if (contender == first)
            continue;
        for (size_t row = 0; row < comparison->rows.list.len; row++) {
            rules.step = step_of(comparison->rows.list.at[row].unit);
            contender->series.at[row].change = change_between(first, contender, row, &rules);
        }
        note_limits(comparison, contender);
    }
}

static bool has_gaps(const struct series *series)
{
    VEC_EACH(value, &series->values)
        if (isnan(*value))
            return true;
    return false;
}

/* `changes` gets that of each, unless it is NULL. */
static struct quantities medians_of(const struct comparison *comparison,
                                    const struct contender *contender, struct change *changes)
{
    struct quantities medians = {0};
    for (size_t row = 0; row < comparison->rows.list.len; row++) {
        const struct series *series = &contender->series.at[row];
        if (!series->unknown)
            continue;
        struct estimate estimate = estimate_for(contender, row);
        struct quantity quantity = comparison->rows.list.at[row];
        quantity.value = series->median;
        quantity.unknown = series->unknown;
        quantity.spread = estimate.error / estimate.value;
        quantity.runs = estimate.degrees + 1;
        quantity.shortfall = has_gaps(series) ? "it is unknown in some runs" : series->shortfall;
        quantity.lacks_kernel = series->lacks_kernel;
        if (changes)
            changes[medians.list.len] = series->change;
        VEC_PUSH(&medians.list, quantity);
    }
    return medians;
}

void comparison_check_budgets(const struct comparison *comparison, const struct budgets *budgets,
                              struct budget_findings *findings)
{
    const struct contender *first = comparison->contenders.at;
    struct quantities baseline = budgets->baseline ? result_quantities(budgets->baseline)
                                                   : medians_of(comparison, first, NULL);
    struct change *changes =
        budgets->baseline ? NULL : allocate(comparison->rows.list.len, sizeof *changes);
    VEC_EACH(contender, &comparison->contenders) {
        struct quantities medians = medians_of(comparison, contender, changes);
        struct budget_evidence evidence = {contender->label, &medians, &baseline, changes};
        VEC_EACH(budget, &budgets->list)
            if (!budget->relative || contender != first || budgets->baseline)
                budget_check(budget, &evidence, findings);
        VEC_FREE(&medians.list);
    }
    free(changes);
    VEC_FREE(&baseline.list);
}

void comparison_free(struct comparison *comparison)
{
    VEC_EACH(contender, &comparison->contenders) {
        VEC_EACH(series, &contender->series)
            VEC_FREE(&series->values);
        VEC_FREE(&contender->series);
        note_merger_free(&contender->notes);
    }
    VEC_FREE(&comparison->contenders);
    quantity_rows_free(&comparison->rows);
    notes_free(&comparison->notes);
}
