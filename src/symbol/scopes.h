/* The functions of a DWARF unit that have code, and the calls inlined into them. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "symbol/image.h"

#define NO_SCOPE UINT32_MAX

struct nested_range {
    uint64_t start, end;
    uint32_t number, enclosing;
};

/* Ranges of addresses, which may nest, each with a number. All zero is empty. */
struct nested_ranges {
    VEC(struct nested_range) all;
    uint64_t base; /* of lists of ranges, where libdw knows of none */
};

/* Adds those of an entry, but for code that the linker discarded. Returns whether it had any. */
bool nested_ranges_add(struct nested_ranges *ranges, Dwarf_Die *entry, uint32_t number);
void nested_ranges_sort(struct nested_ranges *ranges);

/* The number of the innermost range that holds the address, or NO_SCOPE. Of equal ranges, the one
 * with the highest number is the innermost. */
uint32_t nested_ranges_find(const struct nested_ranges *ranges, uint64_t address);

struct scope {
    Dwarf_Die entry;
    uint32_t caller; /* the scope that it is inlined into, or NO_SCOPE */
};

struct scopes {
    VEC(struct scope) all;
    struct nested_ranges ranges;
};

/* With split DWARF, `unit` may be the skeleton. */
void scopes_load(struct scopes *scopes, struct image *image, Dwarf_Die *unit);
void scopes_free(struct scopes *scopes);

/* The mangled name if it has one, or else the plain one, or NULL. */
const char *scope_name(struct scope *scope);
