#include "stat/metric/saved_formula.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "stat/metric/builtin.h"
#include "support/memory.h"

static const char *const spellings[] = {
    [OP_ADD] = "+",       [OP_SUBTRACT] = "-",    [OP_MULTIPLY] = "*", [OP_DIVIDE] = "/",
    [OP_REMAINDER] = "%", [OP_RATIO] = "d_ratio", [OP_MIN] = "min",    [OP_MAX] = "max",
    [OP_LESS] = "<",      [OP_GREATER] = ">",     [OP_AT_MOST] = "<=", [OP_AT_LEAST] = ">=",
    [OP_AND] = "&",       [OP_OR] = "|",          [OP_XOR] = "^"};

static char *number_text(double number)
{
    if (!isfinite(number))
        return text_copy("(0 / 0)");
    return number < 0 ? text_format("(0 - %.17g)", -number) : text_format("%.17g", fabs(number));
}

/* Takes over the text. */
static char *times(char *text, double factor)
{
    if (!text || factor == 1)
        return text;
    char *number = number_text(factor), *product = text_format("(%s * %s)", text, number);
    free(number);
    free(text);
    return product;
}

static char *input_text(struct saved_input input)
{
    return input.event == SIZE_MAX ? text_copy(DURATION_INPUT)
                                   : times(text_format("e%zu", input.event), input.factor);
}

/* `texts` has those of the earlier steps. */
static char *step_text(const struct formula_step *step, char *const *texts,
                       const struct saved_input *inputs)
{
    if (step->op == OP_NUMBER)
        return number_text(step->number);
    if (step->op == OP_INPUT)
        return input_text(inputs[step->left]);
    const char *left = texts[step->left], *right = texts[step->right];
    if (step->op == OP_IF)
        return text_format("(%s if %s else %s)", left, texts[step->condition], right);
    if (step->op == OP_RATIO || step->op == OP_MIN || step->op == OP_MAX)
        return text_format("%s(%s, %s)", spellings[step->op], left, right);
    return text_format("(%s %s %s)", left, spellings[step->op], right);
}

char *saved_formula_text(const struct formula *formula, const struct saved_input *inputs,
                         double scale)
{
    char **texts = allocate(formula->steps.len, sizeof *texts);
    size_t done = 0;
    bool fits = formula->steps.len > 0;
    for (; fits && done < formula->steps.len; done++) {
        texts[done] = step_text(&formula->steps.at[done], texts, inputs);
        fits = strlen(texts[done]) < FORMULA_MAX_LENGTH - 64;
    }
    char *text = fits ? times(text_copy(texts[done - 1]), scale) : NULL;
    while (done)
        free(texts[--done]);
    free(texts);
    return text;
}

static double input_value(const char *name, const struct result_counts *counts, double wall_ns)
{
    uint64_t place;
    if (text_equal(name, DURATION_INPUT))
        return wall_ns / NS_PER_S;
    bool is_event = *name == 'e' && text_to_u64(name + 1, &place) && place < counts->events.len;
    return is_event ? result_event_value(&counts->events.at[place]) : NAN;
}

double saved_formula_value(const struct formula *formula, const struct result_counts *counts,
                           double wall_ns)
{
    double *inputs = allocate(formula->inputs.len, sizeof *inputs);
    for (size_t i = 0; i < formula->inputs.len; i++)
        inputs[i] = input_value(formula->inputs.at[i], counts, wall_ns);
    double value = formula_value(formula, inputs);
    free(inputs);
    return value;
}
