/* Zydis has names of its own for some instructions. These are the ones of assemblers and objdump.
 */
#pragma once

#include <stdbool.h>

#include "disasm/disassembler.h"

struct x86_shape {
    const char *mnemonic;        /* Zydis's, without a suffix */
    unsigned to_bits, from_bits; /* of the first two operands */
    bool has_vector_register;
    bool has_only_memory; /* and constants, so that no operand shows its size */
};

/* Changes an instruction's text, which must have room for a few more characters. */
void x86_respell(char *text, struct x86_shape shape, enum assembly_syntax syntax);
