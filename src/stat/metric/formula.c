#include "stat/metric/formula.h"

#include <math.h>

#include "support/memory.h"

static double combine(enum formula_op op, double a, double b)
{
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_REMAINDER:
        return fmod(a, b);
    case OP_RATIO:
        return b == 0 ? 0 : a / b;
    case OP_MIN:
        return fmin(a, b);
    case OP_MAX:
        return fmax(a, b);
    case OP_LESS:
        return a < b;
    case OP_GREATER:
        return a > b;
    case OP_AT_MOST:
        return a <= b;
    case OP_AT_LEAST:
        return a >= b;
    case OP_AND:
        return a != 0 && b != 0;
    case OP_OR:
        return a != 0 || b != 0;
    case OP_XOR:
        return (a != 0) != (b != 0);
    default:
        return NAN;
    }
}

static double combine_known(enum formula_op op, double a, double b)
{
    double value = isnan(a) || isnan(b) ? NAN : combine(op, a, b);
    return isfinite(value) ? value : NAN;
}

static double step_value(const struct formula_step *step, const double *values,
                         const double *inputs)
{
    switch (step->op) {
    case OP_NUMBER:
        return step->number;
    case OP_INPUT:
        return inputs[step->left];
    case OP_IF:
        if (isnan(values[step->condition]))
            return NAN;
        return values[values[step->condition] != 0 ? step->left : step->right];
    default:
        return combine_known(step->op, values[step->left], values[step->right]);
    }
}

double formula_value(const struct formula *formula, const double *inputs)
{
    double *values = allocate(formula->steps.len, sizeof *values), value = NAN;
    for (size_t i = 0; i < formula->steps.len; i++)
        value = values[i] = step_value(&formula->steps.at[i], values, inputs);
    free(values);
    return value;
}

static bool has_operands(const struct formula_step *step)
{
    return step->op != OP_NUMBER && step->op != OP_INPUT;
}

uint32_t formula_add_step(struct formula *formula, struct formula_step step)
{
    const struct formula_step *steps = formula->steps.at;
    if (step.op == OP_IF) {
        const struct formula_step *condition = &steps[step.condition];
        if (condition->op == OP_NUMBER && !isnan(condition->number))
            return condition->number != 0 ? step.left : step.right;
    } else if (has_operands(&step) && steps[step.left].op == OP_NUMBER &&
               steps[step.right].op == OP_NUMBER) {
        step.number = combine_known(step.op, steps[step.left].number, steps[step.right].number);
        step.op = OP_NUMBER;
    }
    VEC_PUSH(&formula->steps, step);
    return (uint32_t)formula->steps.len - 1;
}

static bool *steps_behind(const struct formula *formula, uint32_t last)
{
    bool *needed = allocate(last + 1, sizeof *needed);
    needed[last] = true;
    for (uint32_t i = last + 1; i-- > 0;) {
        const struct formula_step *step = &formula->steps.at[i];
        if (needed[i] && has_operands(step))
            needed[step->left] = needed[step->right] = true;
        if (needed[i] && step->op == OP_IF)
            needed[step->condition] = true;
    }
    return needed;
}

void formula_keep_only(struct formula *formula, uint32_t last)
{
    bool *needed = steps_behind(formula, last);
    uint32_t *moved_to = allocate(last + 1, sizeof *moved_to);
    struct formula kept = {0};
    for (uint32_t i = 0; i <= last; i++) {
        struct formula_step step = formula->steps.at[i];
        if (!needed[i])
            continue;
        if (step.op == OP_INPUT) {
            VEC_PUSH(&kept.inputs, text_copy(formula->inputs.at[step.left]));
            step.left = (uint32_t)kept.inputs.len - 1;
        } else if (has_operands(&step)) {
            step.left = moved_to[step.left];
            step.right = moved_to[step.right];
            step.condition = moved_to[step.condition];
        }
        moved_to[i] = (uint32_t)kept.steps.len;
        VEC_PUSH(&kept.steps, step);
    }
    free(needed);
    free(moved_to);
    formula_free(formula);
    *formula = kept;
}

void formula_free(struct formula *formula)
{
    VEC_EACH(input, &formula->inputs)
        free(*input);
    VEC_FREE(&formula->inputs);
    VEC_FREE(&formula->steps);
}
