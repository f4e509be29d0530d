/* A stream that a person may be reading: its width, its colours, and paragraphs on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/macros.h"
#include "support/notes.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW, STYLE_BLUE };

enum verbosity { VERBOSITY_NORMAL, VERBOSITY_QUIET, VERBOSITY_VERBOSE };

struct terminal {
    FILE *stream;
    size_t columns; /* 0 for a file or a pipe, where nothing is cut or wrapped */
    bool colour;
};

struct terminal terminal_of(FILE *stream);

/* Prints the text as it is: users' text must have been through printable(). */
void terminal_print(const struct terminal *terminal, enum style style, const char *format, ...)
    PRINTF(3, 4);

/* Prints `label` and any text after it, wrapped to the terminal, with a hanging indent. */
void terminal_paragraph(const struct terminal *terminal, enum style style, const char *label,
                        const char *text);

/* For a heading: the notes that say what the numbers cover. */
void terminal_scope(const struct terminal *terminal, const struct notes *notes);

/* The other notes, as far as `verbosity` wants them. Unless there is none, `before` comes first. */
void terminal_notes(const struct terminal *terminal, const char *before, const struct notes *notes,
                    enum verbosity verbosity);

/* The columns that printable text takes, and how many of its bytes fit in `columns`. */
size_t text_columns(const char *text);
size_t text_fit(const char *text, size_t columns);

/* The bytes of its first line. Lines break at spaces only, so that a command in a remedy can still
 * be copied. */
size_t text_line_length(const char *text, size_t room);
