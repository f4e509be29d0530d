/* One piece of generated code as an ELF file, with its name, lines and call frame information. */
#pragma once

#include "support/bytes.h"
#include "symbol/build_id.h"
#include "symbol/jit_code.h"

enum { JIT_ELF_CODE_OFFSET = 0x100 }; /* which is also the address that it is linked for */

/* `out` must be empty. `machine` is an EM_*. Returns the build id that it gave the file. */
struct build_id jit_elf_make(struct bytes *out, const struct jit_entry *entry, const void *code,
                             const struct jit_line *lines, uint16_t machine);
