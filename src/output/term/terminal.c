#include "output/term/terminal.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"
#include "support/memory.h"
#include "support/printable.h"

struct terminal terminal_of(FILE *stream)
{
    struct terminal terminal = {.stream = stream};
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0)
        return terminal;
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    terminal.columns = size.ws_col ? size.ws_col : 80;
    terminal.colour = !(no_colour && *no_colour) && !(kind && text_equal(kind, "dumb"));
    return terminal;
}

void terminal_print(const struct terminal *terminal, enum style style, const char *format, ...)
{
    static const int codes[] = {[STYLE_BOLD] = 1,   [STYLE_DIM] = 2,     [STYLE_RED] = 31,
                                [STYLE_GREEN] = 32, [STYLE_YELLOW] = 33, [STYLE_BLUE] = 34};
    bool styled = terminal->colour && style != STYLE_PLAIN;
    if (styled)
        fprintf(terminal->stream, "\033[%dm", codes[style]);
    va_list args;
    va_start(args, format);
    vfprintf(terminal->stream, format, args);
    va_end(args);
    if (styled)
        fputs("\033[0m", terminal->stream);
}

/* Walks as far as `limit` columns allow. Returns the bytes walked. */
static size_t measure(const char *text, size_t limit, size_t *columns)
{
    size_t bytes = 0;
    while (bytes < limit && text[bytes] >= ' ' && text[bytes] <= '~')
        bytes++;
    for (*columns = bytes; text[bytes];) {
        uint32_t code = '?';
        size_t length = utf8_decode(text + bytes, &code);
        int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);
        size_t after = *columns + (width < 0 ? 1 : (size_t)width);
        if (after > limit)
            break;
        *columns = after;
        bytes += MAX(length, 1);
    }
    return bytes;
}

size_t text_columns(const char *text)
{
    size_t columns;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t text_fit(const char *text, size_t columns)
{
    size_t used;
    return measure(text, columns, &used);
}

size_t text_line_length(const char *text, size_t room)
{
    size_t fits = text_fit(text, room);
    if (!text[fits])
        return fits;
    const char *space = memrchr(text, ' ', fits + 1);
    return space && space > text ? (size_t)(space - text) : fits + strcspn(text + fits, " ");
}

void terminal_paragraph(const struct terminal *terminal, enum style style, const char *label,
                        const char *text)
{
    enum { NARROWEST = 20 };
    size_t indent = text_columns(label);
    size_t room = terminal->columns > indent + NARROWEST ? terminal->columns - indent : SIZE_MAX;
    char *safe = printable(text, "");
    terminal_print(terminal, style, "%s", label);
    for (const char *rest = safe;;) {
        size_t length = text_line_length(rest, room);
        fprintf(terminal->stream, "%.*s\n", (int)length, rest);
        rest += length + strspn(rest + length, " ");
        if (!*rest)
            break;
        fprintf(terminal->stream, "%*s", (int)indent, "");
    }
    free(safe);
}

void terminal_scope(const struct terminal *terminal, const struct notes *notes)
{
    VEC_EACH(note, &notes->list)
        if (note->weight == NOTE_SCOPE)
            terminal_paragraph(terminal, STYLE_PLAIN, "", note->text);
}

void terminal_notes(const struct terminal *terminal, const char *before, const struct notes *notes,
                    enum verbosity verbosity)
{
    static const enum note_weight lightest[] = {[VERBOSITY_QUIET] = NOTE_INCOMPLETE,
                                                [VERBOSITY_NORMAL] = NOTE_CAVEAT,
                                                [VERBOSITY_VERBOSE] = NOTE_DETAIL};
    struct notes shown = notes_by_weight(notes, lightest[verbosity]);
    VEC_EACH(note, &shown.list) {
        if (note->weight == NOTE_SCOPE)
            continue;
        fputs(before, terminal->stream);
        before = "";
        terminal_paragraph(terminal, note->weight == NOTE_DETAIL ? STYLE_DIM : STYLE_YELLOW,
                           "note: ", note->text);
    }
    notes_free(&shown);
}
