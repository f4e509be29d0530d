/* The table by which Go's runtime walks its own stacks ("pclntab"), as of Go 1.18. Stripping leaves
 * it in place. Addresses are those that the file was linked for. */
#pragma once

#include "base/cursor.h"
#include "symbol/source.h"

/* It points into the bytes that it was opened on, as do all the texts that it gives. */
struct go_table {
    uint8_t word_size, instruction_size;
    bool is_before_1_20;
    uint64_t function_count;
    struct cursor names, units, files, values, functions;

    /* The runtime's module data has these two. */
    uint64_t text;               /* where the first function's offset counts from */
    struct cursor function_data; /* holds the trees of inlined calls */
};

struct go_function {
    uint64_t start, end;
    const char *name;
    uint32_t frame_size;       /* at the address asked about, without a pushed return address */
    bool ever_has_frame;       /* at some address */
    bool writes_stack_pointer; /* in ways that its frame sizes do not describe */
    struct cursor record;
};

/* False if the bytes do not start with a table. */
bool go_table_open(struct go_table *table, struct cursor bytes);

/* False outside the code that Go compiled or assembled. */
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

/* For a number below `function_count`. */
bool go_function_numbered(const struct go_table *table, uint64_t number,
                          struct go_function *function);

/* Looks at every function's name. */
bool go_function_named(const struct go_table *table, const char *name,
                       struct go_function *function);

/* As binary_source() does, for an address in that function. */
size_t go_source(const struct go_table *table, const struct go_function *function, uint64_t address,
                 bool with_lines, struct source_frame frames[INLINE_DEPTH_MAX]);
