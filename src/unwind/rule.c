#include "unwind/rule.h"

#include <dwarf.h>
#include <string.h>

size_t rule_size(const struct rule *rule)
{
    return offsetof(struct rule, operations) + rule->operation_count * sizeof(struct operation);
}

void rule_clear(struct rule *rule)
{
    memset(rule, 0, offsetof(struct rule, operations));
}

void rule_save(struct rule *rule, unsigned number, int offset)
{
    if (number == RETURN_ADDRESS) {
        rule->return_saved = true;
        rule->return_offset = offset;
        return;
    }
    rule->saved[rule->saved_count].number = number;
    rule->saved[rule->saved_count++].offset = offset;
    rule->saved_mask |= 1U << number;
}

void rule_return_in(struct rule *rule, unsigned number)
{
    rule_append(rule, DW_OP_regx, number, 0);
    rule_append(rule, OPERATION_END, RETURN_ADDRESS, 0);
}

bool rule_returns_in(const struct rule *rule, unsigned number)
{
    for (const struct operation *at = rule->operations + 1;
         at < rule->operations + rule->operation_count; at++)
        if (at->atom == OPERATION_END && at->operand == RETURN_ADDRESS)
            return at[-1].atom == DW_OP_regx && at[-1].operand == number;
    return false;
}

void rule_append(struct rule *rule, uint64_t atom, uint64_t operand, uint64_t second_operand)
{
    rule->operations[rule->operation_count++] = (struct operation){atom, operand, second_operand};
}

void frame_pointer_rule(struct rule *rule, enum arch arch)
{
    const struct register_roles *roles = register_roles(arch);
    rule->kind = RULE_FRAME_POINTER;
    rule->base = roles->fp;
    rule->offset = 2 * roles->word_size;
    rule_save(rule, roles->fp, -rule->offset);
    rule_save(rule, RETURN_ADDRESS, -roles->word_size);
}

bool frameless_rule(struct rule *rule, enum arch arch, int pushed)
{
    const struct register_roles *roles = register_roles(arch);
    rule->base = roles->sp;
    rule->offset = pushed;
    rule->kept = roles->preserved;
    if (arch == ARCH_ARM64) {
        rule_return_in(rule, roles->return_address);
    } else {
        rule->offset += roles->pushed_by_call;
        rule_save(rule, RETURN_ADDRESS, -roles->pushed_by_call);
    }
    return true;
}
