#include "import/lines.h"

#include "base/text.h"
#include "support/numbers.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { PIECE_SIZE = 1 << 16, STRAYS_BORNE = 1000 };

/* Returns how many bytes it has added, or a negative errno. */
static ssize_t read_more(struct lines *lines)
{
    struct bytes *buffer = &lines->buffer;
    VEC_RESERVE(buffer, buffer->len + PIECE_SIZE);
    buffer->len -= lines->start;
    memmove(buffer->at, buffer->at + lines->start, buffer->len);
    lines->start = 0;
    ssize_t got = lines->input ? input_read_some(lines->input, buffer->at + buffer->len, PIECE_SIZE,
                                                 lines->offset)
                               : 0;
    buffer->len += (size_t)MAX(got, 0);
    lines->offset += (size_t)MAX(got, 0);
    return got;
}

/* Moves past the line feed of a CRLF first. */
static char *find_end(struct lines *lines, size_t known)
{
    char *text = (char *)lines->buffer.at;
    if (lines->is_after_return && lines->start < lines->buffer.len) {
        lines->start += text[lines->start] == '\n';
        lines->is_after_return = false;
    }
    for (size_t i = lines->start + known; i < lines->buffer.len; i++)
        if (unlikely(text[i] == '\n' || text[i] == '\r'))
            return text + i;
    return NULL;
}

int lines_next(struct lines *lines, char **line, struct tacho_error *error)
{
    if (lines->strays > STRAYS_BORNE && lines->strays > lines->number / 2)
        return fail_with(error, -EINVAL, "most of its lines are of another kind, from line %s on",
                         format_count(lines->first_stray).text);
    char *end;
    for (size_t known = 0; !(end = find_end(lines, known));) {
        known = lines->buffer.len - lines->start;
        if (known > LINE_SIZE_MAX)
            return fail_with(error, -E2BIG, "line %s is longer than %d MiB",
                             format_count(lines->number + 1).text, LINE_SIZE_MAX >> 20);
        ssize_t got = read_more(lines);
        if (got < 0)
            return fail_with(error, (int)got, "%s", strerror((int)-got));
        if (!got && (!known || (lines->input && input_is_cut(lines->input))))
            return 0;
        if (!got)
            put_u8(&lines->buffer, '\n');
    }
    *line = (char *)lines->buffer.at + lines->start;
    lines->start += (size_t)(end + 1 - *line);
    lines->number++;
    lines->is_after_return = *end == '\r';
    *end = '\0';
    text_trim_end(*line);
    if (unlikely(**line == *BYTE_ORDER_MARK) && text_starts_with(*line, BYTE_ORDER_MARK))
        *line += strlen(BYTE_ORDER_MARK);
    return 1;
}

void lines_leave_out(struct lines *lines, uint64_t number)
{
    if (!lines->strays++)
        lines->first_stray = number;
}

void lines_add_notes(const struct lines *lines, const char *what, struct notes *notes)
{
    const char *name = lines->input->name;
    if (lines->strays)
        notes_add_on(notes, NOTE_INCOMPLETE, "stray-lines", name,
                     "%s has %s no part of %s, and left out; the first is line %s.", name,
                     format_counted(lines->strays, "line that is", "lines that are").text, what,
                     format_count(lines->first_stray).text);
    if (input_is_cut(lines->input))
        notes_add_on(notes, NOTE_INCOMPLETE, "cut", name,
                     "%s is cut short; only the samples that it holds are shown.", name);
}

void lines_free(struct lines *lines)
{
    VEC_FREE(&lines->buffer);
}
