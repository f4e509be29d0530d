/* The mappings of one address space, by address and without overlap. They are kept in short runs,
 * so that an insertion moves few, and a copy shares the runs that it does not change. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct mapping {
    uint64_t start, end;
    uint64_t shift; /* from an address to its offset */
    struct binary *binary;
};

/* All zero is empty. */
struct mapping_table {
    VEC(struct mapping_run *) runs;
};

/* The first that ends after the address, or NULL. It holds until the table changes. */
const struct mapping *mapping_after(const struct mapping_table *table, uint64_t address);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses */
#define MAPPINGS_EACH(item, table)                                   \
    for (const struct mapping *item = mapping_after(table, 0); item; \
         (item) = mapping_after(table, (item)->end))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Replaces whatever it overlaps. It must not be empty. */
void mapping_table_insert(struct mapping_table *table, struct mapping mapping);

struct mapping_table mapping_table_copy(const struct mapping_table *table);
void mapping_table_free(struct mapping_table *table);
