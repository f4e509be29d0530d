/* Copies of a running CPython's code objects, which it may free at any time. */
#pragma once

#include "stack/python_build.h"
#include "stack/remote_memory.h"
#include "support/intern.h"

/* It never changes or moves, so any thread may look at it. */
struct python_code {
    uint32_t first_line;
    uint32_t bytecode_size, table_size, name_size;
    char data[]; /* the table of lines, the qualified name and the file's */
};

static inline const char *python_code_name(const struct python_code *code)
{
    return code->data + code->table_size;
}

static inline const char *python_code_file(const struct python_code *code)
{
    return python_code_name(code) + code->name_size;
}

/* The line of the instruction that is so many bytes into the bytecode. One that the compiler made
 * up takes that of the instruction before. */
uint32_t python_code_line(const struct python_code *code, uint32_t offset);

/* All zero is empty. It grows with the distinct code that is met, up to a limit. */
struct python_codes {
    struct interner copies;
    size_t copied; /* bytes */
    struct map by_identity;
    struct bytes copy, characters;
};

/* NULL if there is no code object at the address. The copy lasts as long as `codes`. */
const struct python_code *python_code_at(struct python_codes *codes, struct remote_memory *memory,
                                         const struct python_runtime *runtime, uint32_t pid,
                                         uint64_t address);

void python_codes_free(struct python_codes *codes);
