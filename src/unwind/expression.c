#include "unwind/expression.h"

#include <dwarf.h>

enum { DEPTH_MAX = 64, STEPS_MAX = 1024 };

struct expression_stack {
    uint64_t values[DEPTH_MAX];
    size_t depth;
    bool failed;
};

static void push(struct expression_stack *machine, uint64_t value)
{
    if (machine->depth < DEPTH_MAX)
        machine->values[machine->depth++] = value;
    else
        machine->failed = true;
}

static uint64_t peek(struct expression_stack *machine, uint64_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->values[machine->depth - 1 - below_top];
}

static uint64_t pop(struct expression_stack *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static void push_register(struct expression_stack *machine, const struct expression_input *input,
                          uint64_t number, uint64_t offset)
{
    const struct registers *registers = input->registers;
    if (number == input->roles->pc)
        push(machine, registers->pc + offset);
    else if (number < REGISTER_COUNT && registers->known >> number & 1)
        push(machine, registers->value[number] + offset);
    else
        machine->failed = true;
}

static void dereference(struct expression_stack *machine, const struct expression_input *input,
                        uint64_t size)
{
    uint64_t address = pop(machine), value = 0;
    machine->failed =
        machine->failed || !stack_read(input->memory, address, input->roles->word_size, &value);
    push(machine, size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value);
}

/* The top value goes under the `count` - 1 below it. */
static void rotate(struct expression_stack *machine, size_t count)
{
    uint64_t top = peek(machine, 0);
    peek(machine, count - 1);
    if (machine->failed)
        return;
    uint64_t *lowest = &machine->values[machine->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(struct expression_stack *machine, uint64_t atom, uint64_t a, uint64_t b)
{
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    /* clang-format off */
    switch (atom) {
    case DW_OP_and:   return a & b;
    case DW_OP_or:    return a | b;
    case DW_OP_xor:   return a ^ b;
    case DW_OP_plus:  return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul:   return a * b;
    case DW_OP_div:   if (!b) break; return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:   if (!b) break; return a % b;
    case DW_OP_shl:   return b < 64 ? a << b : 0;
    case DW_OP_shr:   return b < 64 ? a >> b : 0;
    case DW_OP_shra:  return (uint64_t)(signed_a >> MIN(b, 63));
    case DW_OP_eq:    return a == b;
    case DW_OP_ne:    return a != b;
    case DW_OP_lt:    return signed_a < signed_b;
    case DW_OP_le:    return signed_a <= signed_b;
    case DW_OP_gt:    return signed_a > signed_b;
    case DW_OP_ge:    return signed_a >= signed_b;
    }
    /* clang-format on */
    machine->failed = true;
    return 0;
}

/* Returns how many operations to move on by. */
static uint64_t perform(struct expression_stack *machine, const struct operation *operation,
                        const struct expression_input *input)
{
    uint64_t atom = operation->atom, operand = operation->operand;
    uint64_t second = operation->second_operand, top;
    /* clang-format off */
    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:     push(machine, atom - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_consts: push(machine, operand); break;
    case DW_OP_call_frame_cfa:           push(machine, input->frame_address); break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, input, atom - DW_OP_breg0, operand);
        break;
    case DW_OP_bregx:       push_register(machine, input, operand, second); break;
    case DW_OP_regx:        push_register(machine, input, operand, 0); break;
    case DW_OP_deref:       dereference(machine, input, sizeof(uint64_t)); break;
    case DW_OP_deref_size:  dereference(machine, input, operand); break;
    case DW_OP_dup:         push(machine, peek(machine, 0)); break;
    case DW_OP_over:        push(machine, peek(machine, 1)); break;
    case DW_OP_pick:        push(machine, peek(machine, operand)); break;
    case DW_OP_drop:        pop(machine); break;
    case DW_OP_swap:        rotate(machine, 2); break;
    case DW_OP_rot:         rotate(machine, 3); break;
    case DW_OP_plus_uconst: push(machine, pop(machine) + operand); break;
    case DW_OP_neg:         push(machine, -pop(machine)); break;
    case DW_OP_not:         push(machine, ~pop(machine)); break;
    case DW_OP_abs:         top = pop(machine); push(machine, top >> 63 ? -top : top); break;
    case DW_OP_skip:        return operand;
    case DW_OP_bra:         return pop(machine) ? operand : 1;
    case DW_OP_nop:
    case DW_OP_stack_value: break;
    default:
        top = pop(machine);
        push(machine, combine(machine, atom, pop(machine), top));
    }
    /* clang-format on */
    return 1;
}

bool expression_evaluate(const struct operation *first, const struct expression_input *input,
                         uint64_t *result)
{
    struct expression_stack machine;
    machine.depth = 0;
    machine.failed = false;
    for (int steps = 0; steps < STEPS_MAX && !machine.failed; steps++) {
        if (first->atom == OPERATION_END) {
            *result = pop(&machine);
            return !machine.failed;
        }
        first += (int64_t)perform(&machine, first, input);
    }
    return false;
}
