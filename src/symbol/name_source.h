/* Where the names of one kind of binary come from. To add a kind, write its source and give it a
 * row in binary.c. The calls take a binary that is locked. */
#pragma once

#include "symbol/binary_state.h"
#include "symbol/function_names.h"
#include "symbol/source.h"

struct name_source {
    unsigned traits; /* enum binary_trait */

    /* The function at an offset. `tables` are the binary's own, or some that are narrowed to the
     * offsets in question. */
    struct function (*find)(struct binary *binary, struct name_tables *tables, uint64_t offset);

    /* The rest may be NULL. */
    char *(*title)(const struct binary_key *key); /* in place of the file's name */
    void (*start)(struct binary *binary);         /* of a new binary, which is not locked */
    void (*visit_names)(struct binary *binary, function_name_visitor *visit, void *context);
    struct build_id (*running_build_id)(const struct binary *binary);
    /* As binary_source(), in place of DWARF. The binary is not locked. */
    size_t (*describe)(struct binary *binary, uint64_t offset, struct source_frame *frames);
};

extern const struct name_source elf_file_names, vdso_names, kernel_names, module_names, jit_names,
    script_names;

/* Answers for `find`. */

static inline struct function function_of_symbol(struct binary *binary, const struct symbol *symbol)
{
    return (struct function){symbol->start, symbol->end, binary_keep_text(binary, symbol->name)};
}

static inline struct function function_lacking(struct binary *binary, enum lack lack)
{
    binary->lack = MAX(binary->lack, lack);
    return (struct function){0};
}

/* Has `load` fill the table of symbols, the first time. It says what to blame for their gaps. */
const struct symbol *name_tables_find(struct name_tables *tables, struct binary *binary,
                                      enum lack (*load)(struct binary *, struct name_tables *),
                                      uint64_t offset);
