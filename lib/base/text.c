#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#define WHITE_SPACE " \t\r\n\v\f"

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && text_equal(text + length - wanted, suffix);
}

void text_trim_end(char *text)
{
    size_t length = strlen(text);
    while (length && strchr(WHITE_SPACE, text[length - 1]))
        text[--length] = '\0';
}

char *text_trim(char *text)
{
    text_trim_end(text);
    return text + strspn(text, WHITE_SPACE);
}

bool text_to_u64(const char *text, uint64_t *number)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    char *end;
    errno = 0;
    *number = strtoull(text, &end, hex ? 16 : 10);
    return !errno && !*end;
}

bool text_to_i64(const char *text, int64_t *number)
{
    bool negative = text[0] == '-';
    uint64_t magnitude;
    if (!text_to_u64(text + negative, &magnitude) || magnitude > INT64_MAX)
        return false;
    *number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

/* mbrtowc would do, but it follows the locale, which belongs to the program that links us. */
size_t utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t code = bytes[0];
    size_t length = code < 0x80 ? 1 : code < 0xc0 ? 0 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : 4;
    if (length == 0 || code >= 0xf8)
        return 0;
    if (length > 1)
        code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    *code_point = code;
    return length;
}
