/* The notes on one result, each said once. All zero is empty. */
#pragma once

#include <tacho/error.h>

#include "base/macros.h"
#include "base/note.h"
#include "base/vec.h"

struct notes {
    VEC(struct note) list; /* in the order in which they were made; it owns their texts */
};

/* Of notes with one key and subject, the first stays. */
void notes_add(struct notes *notes, enum note_weight weight, const char *key, const char *format,
               ...) PRINTF(4, 5);
void notes_add_on(struct notes *notes, enum note_weight weight, const char *key,
                  const char *subject, const char *format, ...) PRINTF(5, 6);

/* Adds "SUBJECT: cause. Remedy." for something that failed without ending the run. */
void notes_add_error(struct notes *notes, enum note_weight weight, const char *key,
                     const char *subject, const struct tacho_error *error);

void notes_add_copy(struct notes *notes, const struct note *note);
void notes_add_all(struct notes *notes, const struct notes *more);

/* Those of at least this weight, the gravest first. The caller frees them. */
struct notes notes_by_weight(const struct notes *notes, enum note_weight lightest);

void notes_free(struct notes *notes);
