#include <string.h>

#include "unwind/instruction.h"

enum { ZERO = 31 }; /* as a base, the same number is the stack pointer */

static uint32_t bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned first, unsigned count)
{
    return (int32_t)(word << (32 - first - count)) >> (32 - count);
}

static enum flow flow_of(uint32_t word, int64_t *target)
{
    enum { X16 = 16, X17 = 17 };
    if ((word & 0x7c000000) == 0x14000000) {
        *target = 4 * (int64_t)signed_bits(word, 0, 26);
        return word >> 31 ? FLOW_CALL : FLOW_JUMP;
    }
    bool tests_bit = (word & 0x7e000000) == 0x36000000;
    if (tests_bit || (word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) {
        *target = 4 * (int64_t)signed_bits(word, 5, tests_bit ? 14 : 19);
        return FLOW_BRANCH;
    }
    if ((word & 0xfe9ff000) == 0xd61f0000) { /* br, blr and ret, authenticated or not */
        unsigned operation = bits(word, 21, 2), to = bits(word, 5, 5);
        if (operation)
            return operation == 1 ? FLOW_COMPUTED_CALL : FLOW_RETURN;
        return to == X16 || to == X17 ? FLOW_LINKED_JUMP : FLOW_COMPUTED_JUMP;
    }
    if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000) /* udf, brk */
        return FLOW_TRAP;
    return word == 0xd503201f ? FLOW_PADDING : FLOW_ON;
}

/* One register or a pair, with the base moved before, after or not at all. */
static void describe_access(struct instruction *instruction, uint32_t word, bool is_pair,
                            bool of_words, int32_t offset, unsigned mode)
{
    enum { MOVES_BASE = 1, BASE_MOVES_AFTER = 1 };
    enum transfer_kind kind = bits(word, 22, 1) ? TRANSFER_LOAD : TRANSFER_STORE;
    unsigned base = bits(word, 5, 5), values[] = {bits(word, 0, 5), bits(word, 10, 5)};
    for (int i = 0; of_words && i <= is_pair; i++)
        if (values[i] != ZERO)
            instruction_add(instruction, kind, values[i], base,
                            (mode == BASE_MOVES_AFTER ? 0 : offset) + 8 * i);
    if (mode & MOVES_BASE)
        instruction_add(instruction, TRANSFER_ADDRESS, base, base, offset);
}

static void describe_transfers(struct instruction *instruction, uint32_t word)
{
    unsigned to = bits(word, 0, 5), from = bits(word, 5, 5);
    bool is_vector = bits(word, 26, 1);
    if ((word & 0xbf800000) == 0x91000000) { /* add and sub, of a number */
        int32_t number = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
        instruction_add(instruction, TRANSFER_ADDRESS, to, from,
                        bits(word, 30, 1) ? -number : number);
    } else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000 ||
               ((word & 0xfff8f800) == 0x04385000)) { /* of a register; and; addvl */
        instruction_add(instruction, TRANSFER_OTHER, to, 0, 0);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && to != ZERO && bits(word, 16, 5) != ZERO) {
        instruction_add(instruction, TRANSFER_ADDRESS, to, bits(word, 16, 5), 0); /* mov */
    } else if ((word & 0x3a000000) == 0x28000000) {                               /* ldp and stp */
        unsigned width = word >> 30, scale = 4U << (is_vector ? width : width >> 1);
        describe_access(instruction, word, true, !is_vector && width == 2,
                        signed_bits(word, 15, 7) * (int32_t)scale, bits(word, 23, 2));
    } else if ((word & 0x3b200000) == 0x38000000) { /* ldr and str, with an offset in bytes */
        describe_access(instruction, word, false, word >> 23 == 0x1f0, signed_bits(word, 12, 9),
                        bits(word, 10, 2));
    } else if (word >> 23 == 0x1f2) { /* the same, in words */
        describe_access(instruction, word, false, true, 8 * (int32_t)bits(word, 10, 12), 0);
    }
}

bool arm64_decode(struct instruction *instruction, const uint8_t *bytes, size_t size)
{
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, bytes, sizeof word);
    *instruction = (struct instruction){.size = sizeof word};
    instruction->flow = (uint8_t)flow_of(word, &instruction->target);
    describe_transfers(instruction, word);
    return true;
}
