/* How to get from the registers at one address to those of the caller. */
#pragma once

#include <stddef.h>

#include "unwind/registers.h"

enum rule_kind {
    RULE_CALL,
    RULE_READ,          /* a call, by a reading of the code, which may be mistaken */
    RULE_FRAME_POINTER, /* a call, on the assumption that the code keeps a frame pointer */
    RULE_LAST_FRAME,    /* the same; but if it keeps none, then it was never called */
    RULE_SIGNAL,        /* the "caller" was interrupted, and may have been on another stack */
    RULE_CLONE,         /* a call in the parent; outermost in the child, whose result is 0 */
    RULE_STACK_SWITCH,  /* the caller is on another stack, which is not in the sample */
    RULE_OUTERMOST,
    RULE_NOT_CODE,
};

enum {
    RETURN_ADDRESS = REGISTER_COUNT, /* these two stand where the number of a register can */
    FRAME_ADDRESS,                   /* DWARF's CFA: as a rule, the caller's stack pointer */
    SAVED_OFFSET_MAX = (1 << 23) - 1,
    OPERATIONS_MAX = 256,
    OPERATION_END = 0x100, /* the atom after an expression; its operand gets the result */
};

struct saved_register {
    unsigned number : 8;
    int offset : 24; /* from the frame address */
};

/* One step of a DWARF expression. */
struct operation {
    uint64_t atom, operand, second_operand;
};

/* Rules are compared as bytes, so they start as all zero. */
struct rule {
    uint8_t kind;
    uint8_t base; /* the frame address is this register + offset; FRAME_ADDRESS: by expression */
    uint8_t saved_count;
    bool return_saved; /* at return_offset; otherwise there is an expression for it */
    uint16_t operation_count;
    bool follows_no_call; /* so whoever returns to here was not called from here */
    bool lacks_file;      /* which may have had a better rule */
    int32_t offset, return_offset;
    uint32_t kept;       /* registers that the caller has unchanged */
    uint32_t saved_mask; /* those in `saved` */
    struct saved_register saved[REGISTER_COUNT];
    /* Expressions for the rest, that of the frame address first. Only so many are allocated. */
    struct operation operations[OPERATIONS_MAX];
};

size_t rule_size(const struct rule *rule);
void rule_clear(struct rule *rule);
void rule_save(struct rule *rule, unsigned number, int offset);
void rule_return_in(struct rule *rule, unsigned number);
bool rule_returns_in(const struct rule *rule, unsigned number);
void rule_append(struct rule *rule, uint64_t atom, uint64_t operand, uint64_t second_operand);

/* These two fill a rule that is clear. */
void frame_pointer_rule(struct rule *rule, enum arch arch);

/* For a function that has pushed so many bytes since it was called, and changed nothing else.
 * Returns true. */
bool frameless_rule(struct rule *rule, enum arch arch, int pushed);
