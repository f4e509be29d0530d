/* Allocation for the tool, which has nothing better to do without memory than to say so and end.
 * The library never comes here. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/vec.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

__attribute__((noreturn)) void out_of_memory(void);

/* Unless NULL, called before that says anything: for whoever has taken over the terminal. */
extern void (*before_out_of_memory)(void);

/* At the start: has tacho make do with a limit on its address space, and end as above if one of its
 * libraries gives up for want of memory. */
void memory_expect_shortage(void);

/* For a library call that fails alike for want of memory and for bad input. Clear errno first. */
static inline void *unless_out_of_memory(void *result)
{
    if (!result && errno == ENOMEM)
        out_of_memory();
    return result;
}

static inline void *must_have(void *allocated)
{
    if (!allocated)
        out_of_memory();
    return allocated;
}

ALLOCATES void *allocate(size_t count, size_t size); /* zeroed */
ALLOCATES void *reallocate(void *block, size_t count, size_t size);
ALLOCATES void *bytes_copy(const void *bytes, size_t size);
ALLOCATES char *text_copy(const char *text);
ALLOCATES char *text_copy_n(const char *text, size_t length);
ALLOCATES char *text_format(const char *format, ...) PRINTF(1, 2);
ALLOCATES char *text_vformat(const char *format, va_list args) PRINTF(1, 0);

/* Adds to an allocated text, after `separator` unless the text is empty. */
void text_append(char **text, const char *separator, const char *format, ...) PRINTF(3, 4);

enum { CACHE_LINE = 64 };

/* They need not all be there. */
static inline void prefetch_lines(const void *start, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch((const void *)((uintptr_t)start + i * CACHE_LINE));
}

#define NEW(type) ((type *)allocate(1, sizeof(type)))
#define VEC_RESERVE(vec, wanted) (VEC_TRY_RESERVE(vec, wanted) ? (void)0 : out_of_memory())
#define VEC_PUSH(vec, ...) (VEC_TRY_PUSH(vec, __VA_ARGS__) ? (void)0 : out_of_memory())
