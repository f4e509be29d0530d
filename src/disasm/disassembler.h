/* Bytes to instructions: x86 through Zydis, and arm64 through Capstone. Each library is loaded when
 * it is first needed, so that other commands do not pay for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum assembly_syntax { SYNTAX_ATT, SYNTAX_INTEL }; /* of x86 */

/* Where control goes next. */
enum instruction_flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to its target, or on */
    FLOW_JUMP,
    FLOW_END, /* a return or a trap */
};

/* What an instruction may have to wait for, the longer waits last. */
enum instruction_cost {
    COST_NONE, /* it does nothing */
    COST_SMALL,
    COST_BRANCH,
    COST_STORE,
    COST_DIVISION,
    COST_LOAD,
    COST_ATOMIC,
    COST_SYSTEM,
};

enum { INSTRUCTION_TEXT_MAX = 256 };

struct decoded_instruction {
    unsigned size; /* at least 1 */
    enum instruction_flow flow;
    enum instruction_cost cost;
    uint64_t target;  /* of a direct jump or call; or 0 */
    uint64_t operand; /* the address that it gives relative to its own; or 0 */
    char text[INSTRUCTION_TEXT_MAX];
};

struct disassembler {
    /* Takes at least one byte. Those that are no instruction come out as data. */
    void (*decode)(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
                   struct decoded_instruction *out);
    void (*close)(struct disassembler *self);
};

/* For an ELF machine. Gives NULL and a cause, as a lower-case clause, if it cannot. */
struct disassembler *disassembler_open(unsigned machine, enum assembly_syntax syntax,
                                       const char **cause);

/* Both give NULL without their library. */
struct disassembler *x86_disassembler_open(bool is_64_bit, enum assembly_syntax syntax);
struct disassembler *arm64_disassembler_open(void);
