/* Metric formulas. Each line after the first defines a name: a, b, c and so on. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "stat/metric/formula.h"

static const char *definition(void *context, const char *name)
{
    char **lines = context;
    return *name >= 'a' && *name <= 'z' && !name[1] ? lines[1 + *name - 'a'] : NULL;
}

static bool is_event(void *context UNUSED, const char *name)
{
    return strlen(name) % 3 == 0;
}

static bool answer(void *context UNUSED, enum formula_question question, const char *name,
                   double *value)
{
    *value = strlen(name) % 5 ? (double)(strlen(name) % 2) : NAN;
    return question != ASK_CONSTANT || name[1];
}

static void parse_and_evaluate(const char *text, const struct formula_scope *scope)
{
    struct formula formula;
    struct tacho_error error = {0};
    if (formula_parse(&formula, text, scope, &error) < 0) {
        if (!strchr(error.message, '^')) /* every error points at its place */
            abort();
        return;
    }
    double inputs[FORMULA_MAX_NAMES];
    for (size_t i = 0; i < formula.inputs.len; i++)
        inputs[i] = (double)(strlen(formula.inputs.at[i]) % 4);
    if (isinf(formula_value(&formula, inputs)))
        abort();
    formula_free(&formula);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *rest = text, *lines[1 + 26];
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        lines[i] = strsep(&rest, "\n");
    parse_and_evaluate(text, &(struct formula_scope){lines, definition, is_event, answer});
    parse_and_evaluate(text, &(struct formula_scope){lines, definition, NULL, answer});
    free(text);
    return 0;
}
