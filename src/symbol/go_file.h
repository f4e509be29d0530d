/* Finds Go's table in an ELF file, however that was linked. */
#pragma once

#include "symbol/elf_symbols.h"
#include "symbol/go_table.h"

/* NULL without one. It lives as long as the file. */
const struct go_table *elf_file_go_table(struct elf_file *file);

/* The function at an offset of the file, whose address this gives too. */
bool elf_file_go_function(struct elf_file *file, uint64_t offset, uint64_t *address,
                          struct go_function *function);

/* Visits the functions of its table, if it has one, as if they were symbols. */
void go_symbols_visit(struct elf_file *file, elf_symbol_visitor *visit, void *context);
