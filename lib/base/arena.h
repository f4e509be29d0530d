/* Blocks that are freed all at once. All zero is empty. Calls give NULL without memory, and the
 * arena remembers that, so a long job can check once. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct arena {
    struct arena_block *blocks;
    bool exhausted;
};

void *arena_allocate(struct arena *arena, size_t size); /* zeroed */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_text(struct arena *arena, const char *text, size_t length);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF(2, 3);
char *arena_vformat(struct arena *arena, const char *format, va_list args) PRINTF(2, 0);
void arena_free(struct arena *arena);
