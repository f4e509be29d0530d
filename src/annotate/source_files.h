/* The lines of source files, each read once. All zero is empty. */
#pragma once

#include "support/intern.h"
#include "support/notes.h"

enum { SOURCE_FILE_MAX = 64 << 20 };

struct source_file {
    VEC(char *) lines; /* without their ends, and with spaces for tabs */
};

struct source_files {
    const char *symfs; /* a folder to try the files under first, or NULL */
    struct interner paths;
    VEC(struct source_file *) files;
};

/* One that cannot be read has no lines, and gets a note unless `notes` is NULL. */
const struct source_file *source_files_get(struct source_files *sources, const char *path,
                                           struct notes *notes);

/* Counts from 1. NULL if there is no such line. */
static inline const char *source_file_line(const struct source_file *file, uint64_t number)
{
    return number - 1 < file->lines.len ? file->lines.at[number - 1] : NULL;
}

void source_files_free(struct source_files *sources);
