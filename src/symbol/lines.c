#include "symbol/lines.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "support/memory.h"

static char *cleaned(char *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    return text_trim(text_starts_with(line, byte_order_mark) ? line + strlen(byte_order_mark)
                                                             : line);
}

void lines_visit(int fd, uint64_t *position, bool (*visit)(void *context, char *line),
                 void *context)
{
    char *buffer = reallocate(NULL, SYMBOL_LINE_MAX + 1, 1);
    size_t held = 0;
    bool wanted = true, too_long = false;
    while (wanted) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(fd, buffer + held, SYMBOL_LINE_MAX - held, (off_t)(*position + held)));
        if (count <= 0)
            break;
        char *line = buffer, *end = buffer + held + count;
        for (char *newline; wanted && (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            wanted = too_long || visit(context, cleaned(line));
            too_long = false;
        }
        if (end - line == SYMBOL_LINE_MAX) {
            too_long = true;
            line = end;
        }
        *position += (uint64_t)(line - buffer);
        held = (size_t)(end - line);
        memmove(buffer, line, held);
    }
    buffer[held] = '\0';
    if (wanted && held && !too_long)
        visit(context, cleaned(buffer));
    free(buffer);
}

/* One more than each digit's value. A kernel's list of symbols has millions of digits. */
/* clang-format off */
static const uint8_t hex_digits[UINT8_MAX + 1] = {
    ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
    ['A'] = 11, 12, 13, 14, 15, 16,
    ['a'] = 11, 12, 13, 14, 15, 16,
};
/* clang-format on */

bool line_take_hex(char **line, uint64_t *number)
{
    char *at = *line;
    if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X'))
        at += 2;
    const char *first = at;
    uint64_t value = 0;
    for (unsigned digit; (digit = hex_digits[(uint8_t)*at]) && value >> 60 == 0; at++)
        value = value * 16 + digit - 1;
    if (at == first || (*at != ' ' && *at != '\t'))
        return false;
    while (*at == ' ' || *at == '\t')
        at++;
    *line = at;
    *number = value;
    return true;
}
