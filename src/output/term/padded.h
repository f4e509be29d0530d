/* Text and numbers in columns, for output that is too long for printf's pace. */
#pragma once

#include "support/bytes.h"

static inline void put_text(struct bytes *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static inline void put_fill(struct bytes *out, char fill, size_t length, size_t width)
{
    if (length < width)
        memset(put_room(out, width - length), fill, width - length);
}

static inline void put_to_right(struct bytes *out, const char *text, size_t width)
{
    put_fill(out, ' ', strlen(text), width);
    put_text(out, text);
}

static inline void put_number(struct bytes *out, uint64_t number, unsigned base, char fill,
                              size_t width)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    put_fill(out, fill, (size_t)(end - first), width);
    put_bytes(out, first, (size_t)(end - first));
}
