#include "support/printable.h"

#include <stdio.h>

#include "base/text.h"
#include "support/memory.h"

/* Those that reorder a line count too: they can make a name read as another. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *escape(const char *text, bool controls, const char *also)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    if (!text[plain] && !*also)
        return bytes_copy(text, plain + 1);
    char *escaped = reallocate(NULL, strlen(text) + 1, strlen("\\xNN")), *out = escaped;
    while (*text) {
        uint32_t code;
        size_t length = utf8_decode(text, &code);
        if (length && !(controls && is_control(code)) && !(*also && strchr(also, *text))) {
            out = mempcpy(out, text, length);
            text += length;
        } else {
            out += sprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    *out++ = '\0';
    return reallocate(escaped, (size_t)(out - escaped), 1);
}

char *printable(const char *text, const char *also)
{
    return escape(text, true, also);
}

json_t *json_text(const char *text)
{
    char *valid = escape(text, false, "");
    json_t *string = must_have(json_string_nocheck(valid));
    free(valid);
    return string;
}
