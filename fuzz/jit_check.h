/* What must hold for generated code, whatever file it was read from. */
#pragma once

#include <stdlib.h>

#include "symbol/jit_code.h"
#include "symbol/jit_spelling.h"

/* At its own time, some entry is at an entry's last address, and the offset leads back there. */
static inline void check_jit_code(const struct jit_code *code)
{
    for (size_t i = 0; i < MIN(code->entries.len, 100); i++) {
        const struct jit_entry *entry = &code->entries.at[i];
        free(jit_bare_name(entry->name));
        if (entry->is_withdrawn || entry->end > JIT_OWN_OFFSETS)
            continue;
        uint64_t address;
        const struct jit_entry *found =
            jit_code_find(code, jit_code_offset(code, entry->end - 1, entry->time), &address);
        if (!found || address < found->start || address >= found->end ||
            (found->end - found->start <= UINT32_MAX && address != entry->end - 1))
            abort();
        jit_code_line(code, found, address);
    }
}
