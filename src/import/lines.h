/* The lines of a text, as people save it: with CRLF or CR, a byte order mark, or strays from
 * another program. */
#pragma once

#include "perfdata/input.h"
#include "support/bytes.h"
#include "support/notes.h"

enum { LINE_SIZE_MAX = 1 << 20 };

/* Starts as zeros, but for `input`; or else with the whole text in `buffer`. */
struct lines {
    const struct input *input;
    struct bytes buffer;
    size_t start; /* of the next line, in that */
    bool is_after_return;
    uint64_t offset;
    uint64_t number; /* of the line last given, from 1 */
    uint64_t strays, first_stray;
};

/* Gives 1 and a line with no white space at its end, which holds until the next call; or 0 at the
 * end. Fails if most lines turn out to be strays. */
int lines_next(struct lines *lines, char **line, struct tacho_error *error);

/* For a line that is not of the format. */
void lines_leave_out(struct lines *lines, uint64_t number);

/* After the last. `what` is what each should have been part of. */
void lines_add_notes(const struct lines *lines, const char *what, struct notes *notes);

void lines_free(struct lines *lines);
