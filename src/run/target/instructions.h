/* The few instructions that show which system call some machine code makes. On x86-64 any byte is
 * tried as the start of one, so an answer is a hint that needs others to agree with it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct scanned_code {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

struct constant {
    unsigned reg;
    uint32_t value;
};

/* 0 past the end. */
static inline uint32_t code_word(const struct scanned_code *code, size_t at)
{
    uint32_t word = 0;
    if (at + sizeof word <= code->size)
        memcpy(&word, code->bytes + at, sizeof word);
    return word;
}

#if defined(__x86_64__)

enum { INSTRUCTION_STEP = 1, FIRST_ARGUMENT = 7, FIRST_ARGUMENT_IN_GO = 0 };

static inline bool loads_constant(const struct scanned_code *code, size_t at,
                                  struct constant *constant)
{
    bool high_register = at && code->bytes[at - 1] == 0x41;
    *constant =
        (struct constant){code->bytes[at] % 8U + 8U * high_register, code_word(code, at + 1)};
    /* The small ones, and those that spell a name, as some of prctl's options do. */
    return (code->bytes[at] & 0xf8) == 0xb8 &&
           (constant->value < 256 || (constant->value & 0xc0c0c0c0) == 0x40404040);
}

/* To a register of 32 bits, by add or lea. */
static inline bool adds_constant(const struct scanned_code *code, size_t at,
                                 struct constant *constant)
{
    uint32_t word = code_word(code, at);
    *constant = (struct constant){.value = word >> 16 & 0xff};
    bool wide = at && (code->bytes[at - 1] & 0xf8) == 0x48;
    return !wide && ((word & 0xf8ff) == 0xc083 || (word & 0xc0ff) == 0x408d);
}

/* Or jumps there. */
static inline bool calls_address(const struct scanned_code *code, size_t at, uint64_t *target)
{
    if ((code->bytes[at] & 0xfe) != 0xe8)
        return false;
    *target = code->address + at + 5 + (uint64_t)(int32_t)code_word(code, at + 1);
    return true;
}

/* The pointer at `slot`. */
static inline bool calls_through(const struct scanned_code *code, size_t at, uint64_t *slot)
{
    if (code->bytes[at] != 0xff)
        return false;
    uint16_t opcode = (uint16_t)code_word(code, at);
    *slot = code->address + at + 6 + (uint64_t)(int32_t)code_word(code, at + 2);
    return opcode == 0x15ff || opcode == 0x25ff;
}

static inline bool enters_kernel(const struct scanned_code *code, size_t at)
{
    return (uint16_t)code_word(code, at) == 0x050f;
}

/* Moves `at` on to the next instruction that loads a constant below 256. */
static inline bool find_constant(const struct scanned_code *code, uint8_t value, size_t *at)
{
    struct constant constant;
    for (const uint8_t *next; *at + 1 < code->size; ++*at) {
        if (!(next = memchr(code->bytes + *at + 1, value, code->size - *at - 1)))
            break;
        *at = (size_t)(next - code->bytes) - 1;
        if (loads_constant(code, *at, &constant) && constant.value == value)
            return true;
    }
    return false;
}

#else

enum { INSTRUCTION_STEP = 4, FIRST_ARGUMENT = 0, FIRST_ARGUMENT_IN_GO = 0 };

static inline bool loads_constant(const struct scanned_code *code, size_t at,
                                  struct constant *constant)
{
    uint32_t word = code_word(code, at);
    *constant = (struct constant){word & 31, word >> 5 & 0xffff};
    return (word & 0x7fe00000) == 0x52800000;
}

static inline bool adds_constant(const struct scanned_code *code, size_t at,
                                 struct constant *constant)
{
    uint32_t word = code_word(code, at);
    *constant = (struct constant){.value = word >> 10 & 0xfff};
    return (word & 0xffc00000) == 0x11000000;
}

static inline bool calls_address(const struct scanned_code *code, size_t at, uint64_t *target)
{
    uint32_t word = code_word(code, at);
    *target = code->address + at + (uint64_t)((int32_t)(word << 6) >> 4);
    return (word & 0x7c000000) == 0x14000000;
}

/* Calls go through a stub here. */
static inline bool calls_through(const struct scanned_code *code, size_t at, uint64_t *slot)
{
    *slot = code->address + at;
    return false;
}

static inline bool enters_kernel(const struct scanned_code *code, size_t at)
{
    return code_word(code, at) == 0xd4000001;
}

static inline bool find_constant(const struct scanned_code *code, uint8_t value, size_t *at)
{
    for (struct constant constant; *at < code->size; *at += INSTRUCTION_STEP)
        if (loads_constant(code, *at, &constant) && constant.value == value)
            return true;
    return false;
}

#endif
