#include "stat/result/budget.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "stat/result/json.h"
#include "support/memory.h"

/* That noise alone breaks a budget against a saved baseline, in either direction. */
#define BASELINE_RISK 0.01

static const struct suffix {
    const char *text;
    double factor;
    const char *unit;
} suffixes[] = {
    {"", 1, ""},
    {"k", 1e3, ""},
    {"M", 1e6, ""},
    {"G", 1e9, ""},
    {"%", 1, "%"},
    {"ns", 1, "ns"},
    {"us", 1e3, "ns"},
    {"µs", 1e3, "ns"},
    {"ms", 1e6, "ns"},
    {"s", 1e9, "ns"},
    {"B", 1, "bytes"},
    {"kB", 1e3, "bytes"},
    {"MB", 1e6, "bytes"},
    {"GB", 1e9, "bytes"},
    {"KiB", 0x1p10, "bytes"},
    {"MiB", 0x1p20, "bytes"},
    {"GiB", 0x1p30, "bytes"},
};

static int not_a_budget(const char *text, const char *at, const char *problem,
                        struct tacho_error *error)
{
    error_describe(error, -EINVAL, "%s", problem);
    error_point_at(error, text, (size_t)(at - text));
    error_remedy(error, "A budget reads [REGION:]NAME<=BOUND, as in 'page-faults<=1200', "
                        "'wall-time<=1.5s' or 'solve:instructions<=+2%%'. Quote it for the shell.");
    return -EINVAL;
}

/* A lone "m" could be milli, mega or minutes. */
static bool is_suffix(const char *text, const struct suffix *suffix)
{
    return strcasecmp(text, suffix->text) == 0 && !text_equal(text, "m");
}

static int parse_bound(struct budget *budget, const char *at, struct tacho_error *error)
{
    at += strspn(at, " \t");
    budget->relative = *at == '+' || *at == '-';
    const char *digits = at + budget->relative;
    char *end;
    double number = strtod(at, &end);
    if (end == at || !isfinite(number) || (!isdigit((unsigned char)*digits) && *digits != '.'))
        return not_a_budget(budget->text, at, "the bound is not a number", error);
    if (*end == ',')
        return not_a_budget(budget->text, end, "write the bound without a comma", error);
    end += strspn(end, " \t");
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (is_suffix(end, &suffixes[i])) {
            budget->bound = number * suffixes[i].factor;
            budget->unit = suffixes[i].unit;
            return 0;
        }
    }
    return not_a_budget(budget->text, end,
                        "the unit is none of "
                        "k, M, G, %, ns, us, ms, s, B, kB, MB, GB, KiB, MiB and GiB",
                        error);
}

static int parse_budget(struct budget *budget, struct tacho_error *error)
{
    const char *text = budget->text, *relation = NULL;
    for (const char *at = text; *at; at++) /* the last: C++ names have angle brackets too */
        if (*at == '<' || *at == '>')
            relation = at;
    if (!relation)
        return not_a_budget(text, text + strlen(text), "there is no <=, <, >= or >", error);
    bool or_equal = relation[1] == '=';
    budget->relation = *relation == '<' ? (or_equal ? BUDGET_AT_MOST : BUDGET_BELOW)
                                        : (or_equal ? BUDGET_AT_LEAST : BUDGET_ABOVE);
    budget->subject = text_copy_n(text, (size_t)(relation - text));
    text_trim_end(budget->subject);
    if (!budget->subject[0])
        return not_a_budget(text, text, "the budget names nothing to measure", error);
    return parse_bound(budget, relation + 1 + or_equal, error);
}

int budgets_add(struct budgets *budgets, const char *text, struct tacho_error *error)
{
    struct budget budget = {.text = text_copy(text + strspn(text, " \t"))};
    text_trim_end(budget.text);
    int status = parse_budget(&budget, error);
    if (status < 0) {
        free(budget.text);
        free(budget.subject);
        return status;
    }
    VEC_PUSH(&budgets->list, budget);
    return 0;
}

static bool any_is_relative(const struct budgets *budgets)
{
    VEC_EACH(budget, &budgets->list)
        if (budget->relative)
            return true;
    return false;
}

int budgets_prepare(struct budgets *budgets, struct tacho_error *error)
{
    if (any_is_relative(budgets) && !budgets->baseline_path) {
        error_describe(error, -EINVAL, "a budget with a sign needs a baseline to count from");
        error_remedy(error, "Save one with tacho stat --format json -o FILE, "
                            "and give --baseline FILE.");
        return -EINVAL;
    }
    if (!budgets->baseline_path)
        return 0;
    if (!budgets->list.len) {
        error_describe(error, -EINVAL, "--baseline is only for budgets, and there are none");
        error_remedy(error, "Give a bound with a sign, as in --budget 'page-faults<=+2%%'.");
        return -EINVAL;
    }
    budgets->baseline = NEW(struct result);
    return result_load(budgets->baseline, budgets->baseline_path, error);
}

void note_unlike_spans(const char *one, enum result_span one_span, const char *other,
                       enum result_span other_span, struct notes *notes)
{
    static const char *const when[] = {[SPAN_WHOLE] = "throughout",
                                       [SPAN_FROM_LOADING] = "only after it had loaded libtacho",
                                       [SPAN_GATED] = "only while the gate was open"};
    if (one_span != other_span)
        notes_add_on(notes, NOTE_CAVEAT, "different-spans", other,
                     "%s was measured %s, and %s %s, so their totals cover different work.", one,
                     when[one_span], other, when[other_span]);
}

void budgets_note_baseline(const struct budgets *budgets, const char *label, enum result_span span,
                           struct notes *notes)
{
    const struct result *baseline = budgets->baseline;
    if (!baseline)
        return;
    note_unlike_spans(label, span, budgets->baseline_path, result_span(baseline), notes);
    if (baseline->cut_short)
        notes_add(notes, NOTE_CAVEAT, "baseline-cut",
                  "The command of the baseline %s was ended before it had finished.",
                  budgets->baseline_path);
    else if (baseline->exit_status)
        notes_add(notes, NOTE_CAVEAT, "baseline-status",
                  "The command of the baseline %s ended with status %d.", budgets->baseline_path,
                  baseline->exit_status);
}

static bool is_about_region(const char *subject, const char *region)
{
    return text_starts_with(subject, region) && subject[strlen(region)] == ':';
}

/* Events and C++ functions have colons in their names, so the subject cannot just be split. */
static const struct quantity *find_subject(const struct quantities *all, const char *subject)
{
    const struct quantity *user_only = NULL;
    VEC_EACH(quantity, &all->list) {
        if (quantity->region && !is_about_region(subject, quantity->region))
            continue;
        const char *name = subject + (quantity->region ? strlen(quantity->region) + 1 : 0);
        if (result_same_name(quantity->name, name))
            return quantity;
        if (!user_only && result_is_user_only(quantity->name, name))
            user_only = quantity;
    }
    return user_only;
}

static char *say_missing(const struct budget *budget, const struct quantities *all,
                         const char *where)
{
    struct spelling spelling = {.typed = budget->subject};
    VEC_EACH(quantity, &all->list) {
        char *label = quantity_label(quantity);
        spelling_offer(&spelling, label);
        free(label);
    }
    if (spelling.nearest[0])
        return text_format("%s cannot be checked: %s has no %s. Did you mean %s?", budget->text,
                           where, budget->subject, spelling.nearest);
    return text_format("%s cannot be checked: %s has no %s. An event must be counted (-e), and a "
                       "region must be entered.",
                       budget->text, where, budget->subject);
}

/* Returns NULL, or a sentence on why the subject has no value there. */
static char *look_up(const struct quantity **found, const struct budget *budget,
                     const struct quantities *all, const char *where)
{
    *found = find_subject(all, budget->subject);
    if (!*found)
        return say_missing(budget, all, where);
    if (isnan((*found)->value))
        return text_format("%s cannot be checked: in %s, %s %s.", budget->text, where,
                           budget->subject, (*found)->unknown);
    return NULL;
}

static bool is_share(const struct budget *budget)
{
    return budget->relative && text_equal(budget->unit, "%");
}

static bool holds(double value, enum budget_relation relation, double limit)
{
    /* 1,020 is within +2% of 1,000, however the product was rounded. */
    if (fabs(value - limit) <= fabs(limit) * 1e-14)
        return relation == BUDGET_AT_MOST || relation == BUDGET_AT_LEAST;
    return (relation == BUDGET_AT_MOST || relation == BUDGET_BELOW) == (value < limit);
}

/* A mean can break a bound by a fraction. */
static struct number_text in_full(double value, const char *unit)
{
    return !*unit && value != rint(value) ? format_decimal(value, 3) : quantity_format(value, unit);
}

static char *check_absolute(const struct budget *budget, const struct quantity *now)
{
    if (holds(now->value, budget->relation, budget->bound))
        return NULL;
    return text_format("%s is broken: %s is %s%s.", budget->text, budget->subject,
                       in_full(now->value, now->unit).text, quantity_aside(now));
}

static struct estimate estimate_of_quantity(const struct quantity *quantity)
{
    double error = quantity->runs > 1 ? quantity->spread * quantity->value : NAN;
    return (struct estimate){quantity->value, error, quantity->runs - 1, quantity->runs};
}

/* Only times are noisy enough to need an interval. Its ends are NAN if there is none. */
static struct change change_of(const struct budget_evidence *evidence, const struct quantity *now,
                               const struct quantity *before)
{
    if (!text_equal(now->unit, "ns"))
        return (struct change){.low = NAN, .high = NAN};
    if (evidence->changes)
        return evidence->changes[now - evidence->measured->list.at];
    return change_of_estimates(estimate_of_quantity(before), estimate_of_quantity(now),
                               &(struct change_rules){.risk = BASELINE_RISK});
}

static char *say_change(const struct budget *budget, const char *verdict,
                        const struct quantity *now, const struct quantity *before,
                        struct change change)
{
    char share[96] = "";
    if (!isnan(change.low + change.high))
        snprintf(share, sizeof share, " (between %+.3g%% and %+.3g%%)", 100 * (change.low - 1),
                 100 * (change.high - 1));
    else if (before->value > 0)
        snprintf(share, sizeof share, " (%+.4g%%)", 100 * (now->value / before->value - 1));
    return text_format("%s %s: %s is %s%s, against %s in the baseline%s.", budget->text, verdict,
                       budget->subject, in_full(now->value, now->unit).text, quantity_aside(now),
                       in_full(before->value, now->unit).text, share);
}

/* With an interval, it is a change that must be proven: a budget that allows for none breaks only
 * if the whole interval does, and one that demands a change holds only if the whole interval does.
 */
static char *check_relative(const struct budget *budget, const struct quantity *now,
                            const struct quantity *before, struct change change, char **doubt)
{
    if (!result_same_name(now->name, before->name))
        return text_format("%s cannot be checked: the baseline counted %s, and this run %s.",
                           budget->text, before->name, now->name);
    if (now->lacks_kernel && !before->lacks_kernel)
        return text_format("%s cannot be checked: the baseline counted kernel mode too, which this "
                           "user may not. Count %s:u in both.",
                           budget->text, now->name);
    double allowed = is_share(budget) ? fabs(before->value) * budget->bound / 100 : budget->bound;
    double limit = before->value + allowed;
    bool seems_to_hold = holds(now->value, budget->relation, limit);
    if (isnan(change.low + change.high))
        return seems_to_hold ? NULL : say_change(budget, "is broken", now, before, change);

    bool low = holds(before->value * change.low, budget->relation, limit),
         high = holds(before->value * change.high, budget->relation, limit);
    if (low == high)
        return low ? NULL : say_change(budget, "is broken", now, before, change);
    if (!holds(before->value, budget->relation, limit))
        return say_change(budget, "is broken, unless more runs show otherwise", now, before,
                          change);
    if (!seems_to_hold)
        *doubt = say_change(budget, "holds, unless more runs show otherwise", now, before, change);
    return NULL;
}

/* NULL if the budget holds. */
static char *find_problem(const struct budget *budget, const struct budget_evidence *evidence,
                          char **doubt)
{
    const struct quantity *now, *before;
    char *problem = look_up(&now, budget, evidence->measured, "this run");
    if (problem)
        return problem;
    if (budget->unit[0] && !is_share(budget) && !text_equal(budget->unit, now->unit))
        return text_format("%s cannot be checked: %s is not %s.", budget->text, budget->subject,
                           text_equal(budget->unit, "ns")      ? "a time"
                           : text_equal(budget->unit, "bytes") ? "a size"
                                                               : "a percentage; for a change, "
                                                                 "give the bound a sign");
    if (now->shortfall)
        return text_format("%s cannot be checked: %s is incomplete, as %s.", budget->text,
                           budget->subject, now->shortfall);
    if (!budget->relative)
        return check_absolute(budget, now);
    problem = look_up(&before, budget, evidence->baseline, "the baseline");
    return problem ?: check_relative(budget, now, before, change_of(evidence, now, before), doubt);
}

/* Takes over the sentence, if there is one. */
static void tell(struct notes *notes, const char *key, const char *label, char *sentence)
{
    if (!sentence)
        return;
    char *line = text_format("%s%s%s", label ?: "", label ? ": " : "", sentence);
    notes_add_on(notes, NOTE_CAVEAT, key, line, "%s", line);
    free(line);
    free(sentence);
}

void budget_check(const struct budget *budget, const struct budget_evidence *evidence,
                  struct budget_findings *findings)
{
    char *doubt = NULL, *problem = find_problem(budget, evidence, &doubt);
    tell(&findings->broken, "broken-budget", evidence->label, problem);
    tell(&findings->doubts, "doubtful-budget", evidence->label, doubt);
}

bool budgets_check(const struct budgets *budgets, const struct result *result,
                   struct budget_findings *findings)
{
    if (!budgets->list.len)
        return true;
    struct quantities measured = result_quantities(result), baseline = {0};
    if (budgets->baseline)
        baseline = result_quantities(budgets->baseline);
    VEC_EACH(budget, &budgets->list)
        budget_check(budget,
                     &(struct budget_evidence){.measured = &measured, .baseline = &baseline},
                     findings);
    VEC_FREE(&measured.list);
    VEC_FREE(&baseline.list);
    return !findings->broken.list.len;
}

void budget_findings_free(struct budget_findings *findings)
{
    notes_free(&findings->broken);
    notes_free(&findings->doubts);
}
