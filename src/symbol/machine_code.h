/* The instructions of a binary, as bytes. Any thread may call these. */
#pragma once

#include "symbol/binary.h"

struct machine_code {
    const uint8_t *bytes; /* they live as long as the binary */
    size_t size;
    uint64_t address; /* that the first was linked for */
    unsigned machine; /* EM_X86_64 and the like */
};

/* Of the offsets from `start` up to `end`. Returns NULL, or why not as a lower-case clause. */
const char *binary_code(struct binary *binary, uint64_t start, uint64_t end,
                        struct machine_code *code);

/* Between offsets and the addresses that objdump prints. False if only a file that is not at hand
 * could tell. Where there never is a file, the two are the same. */
bool binary_linked_address(struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_linked_offset(struct binary *binary, uint64_t address, uint64_t *offset);

/* The function whose address the dynamic linker puts in the pointer at `slot`; or NULL. */
const char *binary_slot_symbol(struct binary *binary, uint64_t slot);
