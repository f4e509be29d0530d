#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "stat/metric/formula.h"
#include "support/memory.h"
#include "testing.h"

static const struct {
    const char *name;
    double count;
} events[] = {
    {"cycles", 200},         {"instructions", 300}, {"page-faults", 7},
    {"page", 1000},          {"zero", 0},           {"missing", NAN},
    {"cycles:u", 150},       {"64bit_mmx_uop", 4},  {"cpu/event=0x3c,cmask=1/k", 9},
    {"INST_RETIRED.ANY", 5},
};

static bool is_event(void *context UNUSED, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (text_equal(events[i].name, name))
            return true;
    return false;
}

static double count_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (text_equal(events[i].name, name))
            return events[i].count;
    fail_msg("the formula wants %s", name);
    return NAN;
}

/* doubleN is twice doubleN-1, written so that naive expansion would take 2^N steps. */
static const char *definition(void *context UNUSED, const char *name)
{
    static char texts[64][64];
    if (text_starts_with(name, "double")) {
        long n = strtol(name + strlen("double"), NULL, 10);
        snprintf(texts[n], sizeof texts[n], "double%ld + double%ld", n - 1, n - 1);
        return n ? texts[n] : "cycles";
    }
    return text_equal(name, "ipc")    ? "instructions / cycles"
           : text_equal(name, "ping") ? "1 + pong"
           : text_equal(name, "pong") ? "2 * ping"
                                      : NULL;
}

static bool answer(void *context, enum formula_question question, const char *name, double *value)
{
    *value = question == ASK_HAS_EVENT ? is_event(context, name) : 1;
    return question != ASK_CONSTANT || text_equal(name, "#smt_on");
}

static const struct formula_scope of_user = {NULL, definition, is_event, answer},
                                  of_vendor = {NULL, definition, NULL, answer};

static double value_in(const struct formula_scope *scope, const char *text)
{
    struct formula formula;
    struct tacho_error error;
    if (formula_parse(&formula, text, scope, &error) < 0)
        fail_msg("%s", error.message);
    double inputs[COUNT_OF(events)];
    for (size_t i = 0; i < formula.inputs.len; i++)
        inputs[i] = count_of(formula.inputs.at[i]);
    double value = formula_value(&formula, inputs);
    formula_free(&formula);
    return value;
}

static void assert_value(const char *text, double expected)
{
    double value = value_in(&of_user, text);
    if (isnan(expected) ? !isnan(value) : value != expected)
        fail_msg("%s is %g, not %g", text, value, expected);
}

static void assert_refused(const char *text, const char *message)
{
    struct formula formula;
    struct tacho_error error;
    assert_int_equal(formula_parse(&formula, text, &of_user, &error), -EINVAL);
    assert_contains(error.message, message);
}

TEST(operators_bind_as_in_c)
{
    assert_value("1 + 2 * 3 - 8 / 4 / 2", 6);
    assert_value("(1 + 2) * -3", -9);
    assert_value("cycles - 50 - 25", 125);
    assert_value("cycles % 7 + 1e3 + .5 + 0x10", 1020.5);
    assert_value("1 + 1 > 1 & cycles <= 200", 1);
    assert_value("zero & 1 | cycles >= 201 ^ 1", 1);
    assert_value("!zero + !cycles", 1);
    assert_value(" min(cycles, 5)\r\n+ MAX(cycles, instructions)\t", 305);
    assert_value("1 if zero else 2 if cycles < 100 else 3", 3);
}

TEST(names_are_perfs)
{
    assert_value("cycles:u + INST_RETIRED.ANY + 64bit_mmx_uop", 159);
    assert_value("cpu@event\\=0x3c\\,cmask\\=1@k * 2", 18);
    assert_value("cpu@event=0x3c,cmask=1@k*2", 18);
    assert_value("page\\-faults", 7);
    assert_value("2 * ipc", 3);
}

TEST(a_hyphen_joins_only_what_is_a_name)
{
    assert_value("page-faults", 7);
    assert_value("instructions-cycles", 100);
    assert_value("page-faults-cycles-1", -194);
    assert_value("page-page-faults", 993);
    assert_true(value_in(&of_vendor, "page-cycles") == 800);
}

TEST(unknown_is_never_zero)
{
    const char *unknown[] = {"missing",
                             "0 * missing",
                             "max(missing, 0)",
                             "min(1, missing)",
                             "missing > 0",
                             "d_ratio(missing, 0)",
                             "d_ratio(1, missing)",
                             "cycles / zero",
                             "zero / zero",
                             "1 if missing else 1",
                             "1 % 0",
                             "1e300 * 1e300",
                             "!missing"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_value(unknown[i], NAN);
    assert_value("d_ratio(cycles, zero)", 0);
    assert_value("missing if zero else 4", 4);
}

TEST(a_branch_that_the_machine_rules_out_needs_no_events)
{
    assert_value("cycles if #smt_on else no_such_event", 200);
    assert_value("no_such_event if has_event(no_such_event) else cycles", 200);
}

TEST(a_formula_that_is_used_twice_is_parsed_once)
{
    assert_value("double50", 200 * 0x1p50);
}

TEST(errors_point_at_their_place)
{
    assert_refused("cycles + * 2", "a number, a name or '(' is missing\n"
                                   "    cycles + * 2\n"
                                   "             ^");
    assert_refused("", "is missing");
    assert_refused("(cycles", "')' is missing");
    assert_refused("cycles)", "closes nothing");
    assert_refused("cycles instructions", "an operator is missing");
    assert_refused("1,5", "an operator is missing");
    assert_refused("1 if 2", "'else' is missing");
    assert_refused("min(1)", "',' is missing");
    assert_refused("sqrt(4)", "no function sqrt");
    assert_refused("#nothing", "no constant #nothing");
    assert_refused("1e999", "too large");
    assert_refused("ping", "ping is defined in terms of itself");
}

static void assert_repeats_refused(const char *part, size_t times, const char *message)
{
    char *text = allocate(times + 1, 16), *end = text;
    for (size_t i = 0; i < times; i++)
        end += *part ? sprintf(end, "%s", part) : sprintf(end, "e%zu+", i);
    *end = '1';
    assert_refused(text, message);
    free(text);
}

TEST(limits_are_refused)
{
    assert_repeats_refused("(", 30000, "nest at most");
    assert_repeats_refused("-", 30000, "nest at most");
    assert_repeats_refused("1 if 1 else ", 3000, "nest at most");
    assert_repeats_refused("1+", 40000, "at most 65536 bytes");
    assert_repeats_refused("a", 2000, "a name may have");
    assert_repeats_refused("", 2000, "at most 1024 names");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_c),
        cmocka_unit_test(names_are_perfs),
        cmocka_unit_test(a_hyphen_joins_only_what_is_a_name),
        cmocka_unit_test(unknown_is_never_zero),
        cmocka_unit_test(a_branch_that_the_machine_rules_out_needs_no_events),
        cmocka_unit_test(a_formula_that_is_used_twice_is_parsed_once),
        cmocka_unit_test(errors_point_at_their_place),
        cmocka_unit_test(limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
