/* Where functions start and end, by .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbol/elf_file.h"
#include "symbol/symbol_table.h"

/* Adds each range as a symbol named "". */
void frame_ranges_load(struct elf_file *file, struct symbol_table *table);
