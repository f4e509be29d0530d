/* An ELF file made of bytes that lie elsewhere, for showing libdw sections in a form that it reads.
 */
#pragma once

#include "symbol/elf_file.h"

struct section_view {
    const char *name;
    const void *bytes; /* not copied */
    size_t size;
    uint64_t address;
};

/* Of the same class and machine as `like`. Empty sections are left out. NULL on failure. */
struct elf_file *elf_file_of_sections(const struct elf_file *like, const struct section_view *views,
                                      size_t count);
