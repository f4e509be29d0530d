/* Reads untrusted bytes. An overrun yields zeros and is remembered, so a decoder checks once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

/* The next `size` bytes, in place and maybe unaligned; NULL if there are fewer. */
static inline const void *take_bytes(struct cursor *c, uint64_t size)
{
    if (unlikely(size > c->left)) {
        c->overrun = true;
        c->left = 0;
        return NULL;
    }
    const uint8_t *start = c->at;
    if (size) {
        c->at += size;
        c->left -= size;
    }
    return start;
}

static inline const void *take_array(struct cursor *c, uint64_t count, size_t item_size)
{
    uint64_t size;
    return take_bytes(c, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor take_cursor(struct cursor *c, uint64_t size)
{
    const void *bytes = take_bytes(c, size);
    return bytes ? cursor_over(bytes, size) : (struct cursor){.overrun = c->overrun};
}

static inline void take_into(struct cursor *c, void *out, size_t size)
{
    const void *bytes = take_bytes(c, size);
    if (likely(bytes))
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

#define DEFINE_TAKE(name, type)               \
    static inline type name(struct cursor *c) \
    {                                         \
        type value;                           \
        take_into(c, &value, sizeof value);   \
        return value;                         \
    }
DEFINE_TAKE(take_u8, uint8_t)
DEFINE_TAKE(take_u16, uint16_t)
DEFINE_TAKE(take_u32, uint32_t)
DEFINE_TAKE(take_u64, uint64_t)
#undef DEFINE_TAKE

/* Text up to and including its NUL, in place; "" if it has none. */
static inline const char *take_string(struct cursor *c)
{
    const char *text = take_bytes(c, c->left ? strnlen((const char *)c->at, c->left) + 1 : 1);
    return text ? text : "";
}
