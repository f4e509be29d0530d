/* An ELF file, mapped into memory. It holds no descriptor. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "base/vec.h"
#include "symbol/build_id.h"

struct segment {
    uint64_t address, offset, size;
};

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    struct build_id build_id;
    VEC(struct segment) code;
    const uint8_t *bytes;
    size_t size;
    char *path;         /* NULL if it was made from bytes */
    struct stat status; /* when it was opened */
    void *owned_bytes, *owned_section;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    struct elf_file *frame_tables[2]; /* see eh_frame.h */
    struct go_table *go_table;
    bool is_go;
    bool dwarf_tried, eh_frame_tried, frame_tables_tried, go_table_tried;
};

/* Returns a negative errno on failure: -ENOEXEC if the file is not ELF. */
int elf_file_open(struct elf_file **file, const char *path);

/* Takes over bytes from malloc. NULL if they are not ELF. */
struct elf_file *elf_file_from_bytes(void *bytes, size_t size);

void elf_file_close(struct elf_file *file);

/* Whether something else was written over it in place. Touching the mapping may then raise SIGBUS.
 */
bool elf_file_overwritten(struct elf_file *file);

/* Between offsets in the file and the addresses that it was linked for. False outside its code. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Never NULL. */
const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* The first section of that name that has contents, or NULL. `header` may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Whether it has .debug_NAME, compressed or not. */
bool elf_file_has_debug(const struct elf_file *file, const char *name);

/* NULL without one. The first call inflates the compressed sections, which takes time. */
Dwarf *elf_file_dwarf(struct elf_file *file);
