/* Symbols by offset: add them in any order, sort, then ask. All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

struct symbol {
    uint64_t start, end;
    const char *name; /* not copied */
    enum binding binding;
    bool outdated;  /* a version that is kept for programs linked long ago */
    bool sized;     /* if not, it ends at the next symbol, and at `end` at the latest */
    uint32_t order; /* of being added; the table sets it */
};

struct symbol_table {
    VEC(struct symbol) symbols;
    uint32_t added;
    const uint64_t *wanted;
    size_t wanted_count;
    bool prefers_known; /* of several names for one place, the one that programs call it by */
};

/* Makes an empty table keep only what it takes to answer for these ascending offsets, which spares
 * it the sorting of all the rest. */
void symbol_table_narrow(struct symbol_table *table, const uint64_t *offsets, size_t count);

/* Whether a symbol that starts here or later can still hold an offset that will be asked about. */
bool symbol_table_wants(const struct symbol_table *table, uint64_t start);

void symbol_table_add(struct symbol_table *table, struct symbol symbol);

/* Of several names for one place, keeps the one that perf shows, unless it `prefers_known`. */
void symbol_table_sort(struct symbol_table *table);

/* Where symbols overlap, keeps the one added later. */
void symbol_table_sort_by_latest(struct symbol_table *table);

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset);
void symbol_table_free(struct symbol_table *table);
