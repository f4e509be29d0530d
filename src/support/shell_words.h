/* A command line, split into words as a shell would, but with nothing expanded. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

struct shell_words {
    VEC(char *) list;        /* ends with NULL */
    VEC(char *) assignments; /* the NAME=VALUE words before those, likewise; or empty */
    bool unexpanded;         /* a shell would have expanded a variable or a pattern in it */
};

/* Fails for an open quote or for no words, and with -ENOTSUP for what only a shell can do, such as
 * a pipe. Free the words after a failure too. */
int shell_words_split(struct shell_words *words, const char *line, struct tacho_error *error);

/* The words that have a shell run the line. */
struct shell_words shell_words_for_shell(const char *line);

void shell_words_free(struct shell_words *words);

/* The word as it must be typed, in quotes if it needs them. The caller frees it. */
char *shell_quote(const char *word);
