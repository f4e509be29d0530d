/* Evaluates the DWARF expressions of a rule. */
#pragma once

#include "unwind/rule.h"
#include "unwind/stack_memory.h"

struct expression_input {
    const struct registers *registers;
    struct stack_memory *memory;
    uint64_t frame_address;
    const struct register_roles *roles;
};

/* Runs from `first` to the next OPERATION_END. False if it is malformed, takes too many steps, or
 * needs a register or memory that is not at hand. */
bool expression_evaluate(const struct operation *first, const struct expression_input *input,
                         uint64_t *result);
