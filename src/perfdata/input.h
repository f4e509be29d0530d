/* Where a profile's bytes come from: a regular file, or a pipe that can be read only once. What
 * gzip or zstd has packed comes unpacked, and as through a pipe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cursor.h"
#include "base/error.h"

struct input {
    const char *name; /* for messages */
    int fd;
    bool seekable;
    uint64_t size;           /* if seekable */
    struct input_pipe *pipe; /* if it is not, or was not at first */
};

/* "-" is the standard input. Close it even if this fails. */
int input_open(struct input *input, const char *path, struct tacho_error *error);
void input_close(struct input *input);

bool input_can_be_read_again(const char *path);

/* Before any reading: copies up to `size` first bytes, which are still to be read. Returns how
 * many. */
size_t input_peek(const struct input *input, void *bytes, size_t size);

/* Makes a pipe seekable, by copying all that is still to be read to a nameless file. */
int input_spool(struct input *input, struct tacho_error *error);

/* Reads up to `size` bytes: 0 at the end, or a negative errno. A pipe ignores `offset`. */
ssize_t input_read_some(const struct input *input, void *bytes, size_t size, uint64_t offset);

/* Reads until it has them all or can get no more, and returns how many. */
size_t input_read(const struct input *input, void *bytes, size_t size, uint64_t offset);

/* Whether its packing has turned out to lack its end. */
bool input_is_cut(const struct input *input);

/* Passes a reader's status on. A failure gets the input's name, and if the unpacking has failed,
 * that as its cause. */
int input_explain(const struct input *input, int status, struct tacho_error *error);

static inline bool input_holds(const struct input *input, uint64_t offset, uint64_t size)
{
    return offset <= input->size && size <= input->size - offset;
}
