/* The one evaluator, for built-in, vendor and users' metrics. Its language is that of perf's
 * metrics, which docs/topdown.md describes. NAN stands for unknown, and spreads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

enum {
    FORMULA_MAX_LENGTH = 65536,
    FORMULA_MAX_NAME = 1024,
    FORMULA_MAX_NAMES = 1024, /* inputs and other formulas that one formula uses */
    FORMULA_MAX_DEPTH = 256,  /* of brackets, and of formulas that use formulas */
};

enum formula_op {
    OP_NUMBER,
    OP_INPUT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_RATIO, /* d_ratio: 0 where a division would be by 0 */
    OP_MIN,
    OP_MAX,
    OP_LESS,
    OP_GREATER,
    OP_AT_MOST,
    OP_AT_LEAST,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_IF,
};

struct formula_step {
    enum formula_op op;
    uint32_t left, right, condition; /* earlier steps; for OP_INPUT, `left` is the input */
    double number;
};

/* The last step gives the value. What is constant has been worked out, so the inputs are only
 * those that this machine needs. */
struct formula {
    VEC(struct formula_step) steps;
    VEC(char *) inputs; /* event text, with / in place of @ */
};

/* What a formula can ask about the machine. */
enum formula_question { ASK_CONSTANT, ASK_HAS_EVENT, ASK_SOURCE_COUNT, ASK_IS_CPU };

/* What the names in a formula mean. Any function may be NULL. */
struct formula_scope {
    void *context;

    /* The formula that a name stands for, or NULL if it is an input. */
    const char *(*definition)(void *context, const char *name);

    /* Tells "page-faults" from "cycles-instructions". Without it, as in perf, a hyphen subtracts.
     */
    bool (*is_event)(void *context, const char *name);

    /* False for a constant that does not exist. */
    bool (*answer)(void *context, enum formula_question question, const char *name, double *value);
};

/* On failure there is nothing to free. */
int formula_parse(struct formula *formula, const char *text, const struct formula_scope *scope,
                  struct tacho_error *error);
void formula_free(struct formula *formula);

double formula_value(const struct formula *formula, const double *inputs);

/* For the parser: adds a step, or works it out if it can. Returns the step that has its value. */
uint32_t formula_add_step(struct formula *formula, struct formula_step step);

/* For the parser: drops the steps and inputs that `last` does not depend on. */
void formula_keep_only(struct formula *formula, uint32_t last);
