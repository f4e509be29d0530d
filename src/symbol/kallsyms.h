/* The kernel's symbols, from /proc/kallsyms or a copy of it. */
#pragma once

#include "base/arena.h"
#include "symbol/symbol_table.h"

/* Where a recording says that one symbol was. The kernel lies elsewhere after each boot. */
struct kernel_anchor {
    char name[32];
    uint64_t address; /* 0 if it does not say */
};

/* How far above its present place the kernel lay in the recording. False if that is not known. */
bool kallsyms_shift(const struct kernel_anchor *anchor, uint64_t *shift);

/* Adds the functions at the addresses that they had in the recording. Returns a negative errno:
 * -EPERM if the file hides its addresses, and -ENODATA if it lists no function. */
int kallsyms_load(const char *path, const struct kernel_anchor *anchor, struct symbol_table *table,
                  struct arena *names);
