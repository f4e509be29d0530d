/* As much of a machine instruction as unwinding needs: its size, where control goes next, and how
 * it moves addresses among the registers and the stack. Registers go by their DWARF numbers. */
#pragma once

#include <stddef.h>

#include "unwind/registers.h"

enum { INSTRUCTION_SIZE_MAX = 15 };

enum flow {
    FLOW_ON,
    FLOW_PADDING, /* goes on too */
    FLOW_BRANCH,  /* on, or to the target */
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP, /* a switch, or a tail call */
    FLOW_LINKED_JUMP,   /* a tail call, through the table that the dynamic linker fills */
    FLOW_CALL,
    FLOW_COMPUTED_CALL,
    FLOW_RETURN,
    FLOW_TRAP,
};

enum transfer_kind {
    TRANSFER_ADDRESS, /* value = base + offset */
    TRANSFER_LOAD,    /* value = [base + offset] */
    TRANSFER_STORE,   /* [base + offset] = value */
    TRANSFER_OTHER,   /* value = something else */
};

struct transfer {
    uint8_t kind, value, base;
    int32_t offset;
};

struct instruction {
    uint8_t size, flow, transfer_count;
    int64_t target; /* from the start of the instruction */
    struct transfer transfers[3];
};

static inline void instruction_add(struct instruction *instruction, enum transfer_kind kind,
                                   unsigned value, unsigned base, int32_t offset)
{
    instruction->transfers[instruction->transfer_count++] =
        (struct transfer){(uint8_t)kind, (uint8_t)value, (uint8_t)base, offset};
}

/* False if the bytes start with no whole instruction. */
bool x86_decode(struct instruction *instruction, enum arch arch, const uint8_t *bytes, size_t size);
bool arm64_decode(struct instruction *instruction, const uint8_t *bytes, size_t size);
