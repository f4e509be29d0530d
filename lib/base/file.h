/* Descriptors and small files. Calls return a negative errno on failure. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/macros.h"

/* Opens a regular file for reading. A FIFO or a device gives -EINVAL, and is never opened: the
 * path may come from a recording. */
int file_open_regular(const char *path);

/* Reads one of the kernel's one-value files, without the white space at its end. */
int file_read_value(char *value, size_t size, const char *path_format, ...) PRINTF(3, 4);
int file_read_number(int64_t *number, const char *path_format, ...) PRINTF(2, 3);

/* For a path that is to be written: follows its links to their `end`, which need not exist. Gives
 * -EPERM for a link or a FIFO that is neither this user's nor root's: it could lead anywhere. */
int file_follow_trusted_links(const char *path, char end[PATH_MAX], struct tacho_error *error);

/* The descriptor of this process that a path such as /dev/stdout or /dev/fd/3 stands for, or -1.
 * Write to that: opening the path would start anew at the beginning of a file that is in use. */
int file_descriptor_at(const char *path);

/* Whether it is a perf.data, which no other kind of result may replace. */
bool file_is_recording(const char *path);

int write_fully(int fd, const void *bytes, size_t size);

/* Closes *fd unless it is negative, and leaves it so. */
void close_fd(int *fd);
