/* The programs and libraries that a command will run, as far as can be told before it does. */
#pragma once

#include "support/intern.h"
#include "symbol/elf_file.h"

/* Adds the real paths of the files that can be run among `words`: each word, each word within one,
 * as after `sh -c`, and likewise those in a script that is among them. */
void programs_among(char *const *words, struct interner *paths);

/* The C library or its loader, by file name. Every program has them, and they do as it asks. */
bool library_is_libc(const char *name);

/* Adds the real paths of the other libraries that a file names. */
void libraries_of(const struct elf_file *file, struct interner *paths);

/* The start of a file that is a script, to be freed; or NULL. */
char *script_text(const char *path);
