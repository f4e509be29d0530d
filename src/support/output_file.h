/* A file that the user named for results. It is opened early, so that a bad path is found before
 * the work, and replaced only by results that are whole, so that no failure costs an earlier one.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <tacho/error.h>

struct output_file {
    FILE *stream;
    char *name;
    struct file_draft
        *draft; /* NULL for a pipe, a device, a descriptor, or a file that is added to */
    bool created, begun, published;
};

/* "-" is standard output. Like /dev/stderr and /dev/fd/N, it is written on from where it stands.
 * Refuses a recording, and a link or a FIFO that another user could have planted. */
int output_file_open(struct output_file *file, const char *path, bool append,
                     struct tacho_error *error);

/* On a copy of a descriptor, with a buffer. */
int output_file_on(struct output_file *file, int fd, struct tacho_error *error);

/* Fails if the output is the file `input`, by whatever name. Either may be NULL. */
int output_spares_input(const char *path, const char *input, struct tacho_error *error);

/* The same for what a command may read: its program, its arguments and its standard input. */
int output_spares_command(const char *path, char *const *command, struct tacho_error *error);

FILE *output_file_begin(struct output_file *file);

/* For results that come bit by bit: from now on, the file holds what has been written. False, with
 * errno set, if any of that could not be. */
bool output_file_flush(struct output_file *file);

/* After a failure: closing will leave an earlier file as it was. */
void output_file_abandon(struct output_file *file);

/* Fails if anything could not be written. A file that was never begun is left as it was. */
int output_file_close(struct output_file *file, struct tacho_error *error);
