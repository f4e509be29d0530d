/* The part of a thread's stack that is at hand. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct stack_memory {
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
    uint64_t missed; /* the last address that was wanted and is not here, or 0 */
};

/* `size` is that of a word: 4 or 8. */
static inline bool stack_read(struct stack_memory *memory, uint64_t address, size_t size,
                              uint64_t *value)
{
    uint64_t at = address - memory->start;
    if (unlikely(at >= memory->size || memory->size - at < size)) {
        memory->missed = address;
        return false;
    }
    uint32_t narrow;
    if (size == sizeof narrow)
        *value = *(uint32_t *)memcpy(&narrow, memory->bytes + at, sizeof narrow);
    else
        memcpy(value, memory->bytes + at, sizeof *value);
    return true;
}
