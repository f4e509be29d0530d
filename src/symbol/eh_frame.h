/* A file's .eh_frame. BOLT puts the entries of the functions that it moved in a table of their own,
 * before the end of which libdw's search stops; the others follow it, or stay in the old section.
 */
#pragma once

#include "symbol/elf_file.h"

/* The file itself, or one whose only section is a table in one piece. NULL past the last. */
struct elf_file *elf_file_frame_table(struct elf_file *file, unsigned index);

/* Of such a file's own .eh_frame, or NULL. */
Dwarf_CFI *elf_file_eh_frame(struct elf_file *file);
