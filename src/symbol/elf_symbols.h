/* The symbols that an ELF file defines for its code. */
#pragma once

#include "symbol/elf_file.h"
#include "symbol/symbol_table.h"

struct elf_symbol {
    struct symbol symbol; /* by address */
    unsigned type;        /* STT_FUNC, STT_GNU_IFUNC, or STT_NOTYPE for a label */
};

typedef void elf_symbol_visitor(void *context, const struct elf_symbol *symbol);

/* Visits .symtab or else .dynsym. Returns whether it was the former. */
bool elf_symbols_visit(const struct elf_file *file, elf_symbol_visitor *visit, void *context);
