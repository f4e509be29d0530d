#include "perfdata/input.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/bytes.h"
#include "support/unpack.h"

enum { PIECE_SIZE = 1 << 16 };

struct input_pipe {
    struct bytes peeked;
    size_t peeked_read;

    struct unpacker *unpacker; /* or NULL */
    uint8_t piece[PIECE_SIZE];
    struct cursor packed; /* what is left of that */
    struct tacho_error failure;
    bool is_cut;
};

static int refuse_kind(const struct input *input, const struct stat *status,
                       struct tacho_error *error)
{
    if (S_ISDIR(status->st_mode)) {
        error_describe(error, -EISDIR, "%s is a folder", input->name);
        error_remedy(error,
                     "If `perf record --threads` wrote it, record again without that option.");
        return -EISDIR;
    }
    if (isatty(input->fd))
        return fail_with(error, -EINVAL, "%s is a terminal, not a recording", input->name);
    return 0;
}

static void look_for_packing(struct input *input)
{
    uint8_t magic[PACKING_MAGIC_SIZE];
    size_t size = input_peek(input, magic, sizeof magic);
    struct unpacker *unpacker = unpacker_for(cursor_over(magic, size));
    if (!unpacker)
        return;
    if (input->seekable)
        lseek(input->fd, (off_t)size, SEEK_SET);
    input->seekable = false;
    struct input_pipe *pipe = input->pipe = input->pipe ?: NEW(struct input_pipe);
    pipe->unpacker = unpacker;
    pipe->packed = cursor_over(memcpy(pipe->piece, magic, size), size);
    pipe->peeked.len = 0;
}

int input_open(struct input *input, const char *path, struct tacho_error *error)
{
    bool standard = text_equal(path, "-");
    *input = (struct input){.name = standard ? "the standard input" : path};
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) < 0) {
        int code = fail_system(error, -errno, "cannot open %s", input->name);
        if (code == -ENOENT)
            error_remedy(error, "Make a recording with `tacho record COMMAND`, or name one.");
        if (code == -EACCES)
            error_remedy(error, "Recordings are private: ask its owner, or use sudo.");
        return code;
    }
    input->seekable = S_ISREG(status.st_mode);
    input->size = (uint64_t)status.st_size;
    if (!input->seekable)
        input->pipe = NEW(struct input_pipe);
    int refusal = refuse_kind(input, &status, error);
    if (!refusal)
        look_for_packing(input);
    return refusal;
}

bool input_can_be_read_again(const char *path)
{
    struct stat status;
    return !text_equal(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

void input_close(struct input *input)
{
    close_fd(&input->fd);
    if (input->pipe) {
        unpacker_free(input->pipe->unpacker);
        VEC_FREE(&input->pipe->peeked);
    }
    free(input->pipe);
    input->pipe = NULL;
}

static ssize_t read_pipe(const struct input *input, void *bytes, size_t size)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, bytes, size));
    return got < 0 ? -errno : got;
}

static ssize_t read_unpacked(const struct input *input, void *bytes, size_t size)
{
    struct input_pipe *pipe = input->pipe;
    while (!pipe->failure.code) {
        int given =
            unpacker_run(pipe->unpacker, &pipe->packed, bytes, MIN(size, INT_MAX), &pipe->failure);
        if (given)
            return given;
        ssize_t got = read_pipe(input, pipe->piece, sizeof pipe->piece);
        pipe->is_cut = !got && !unpacker_is_at_end(pipe->unpacker);
        if (got <= 0)
            return got;
        pipe->packed = cursor_over(pipe->piece, (size_t)got);
    }
    return pipe->failure.code;
}

static ssize_t read_on(const struct input *input, void *bytes, size_t size)
{
    return size ? (input->pipe->unpacker ? read_unpacked : read_pipe)(input, bytes, size) : 0;
}

size_t input_peek(const struct input *input, void *bytes, size_t size)
{
    if (input->seekable)
        return input_read(input, bytes, size, 0);
    struct bytes *peeked = &input->pipe->peeked;
    VEC_RESERVE(peeked, size);
    for (ssize_t got; peeked->len < size &&
                      (got = read_on(input, peeked->at + peeked->len, size - peeked->len)) > 0;)
        peeked->len += (size_t)got;
    size = MIN(size, peeked->len);
    memcpy(bytes, peeked->at, size);
    return size;
}

int input_spool(struct input *input, struct tacho_error *error)
{
    const char *folder = getenv("TMPDIR") ?: "/tmp";
    int copy = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    int status = copy < 0 ? -errno : 0;
    input->size = 0;
    char piece[PIECE_SIZE];
    for (ssize_t got; !status && (got = input_read_some(input, piece, sizeof piece, 0));) {
        status = got < 0 ? (int)got : write_fully(copy, piece, (size_t)got);
        input->size += (uint64_t)got;
    }
    close_fd(&input->fd);
    input->fd = copy;
    input->seekable = true;
    if (status < 0) {
        status = fail_system(error, status, "cannot copy %s to %s", input->name, folder);
        error_remedy(error, "Save the recording as a plain file first, or set TMPDIR.");
    }
    return status;
}

ssize_t input_read_some(const struct input *input, void *bytes, size_t size, uint64_t offset)
{
    if (input->seekable && offset >= input->size)
        return 0;
    if (input->seekable) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(input->fd, bytes, size, (off_t)offset));
        return got < 0 ? -errno : got;
    }
    struct input_pipe *pipe = input->pipe;
    if (pipe->peeked_read == pipe->peeked.len)
        return read_on(input, bytes, size);
    size = MIN(size, pipe->peeked.len - pipe->peeked_read);
    memcpy(bytes, pipe->peeked.at + pipe->peeked_read, size);
    pipe->peeked_read += size;
    return (ssize_t)size;
}

size_t input_read(const struct input *input, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = input_read_some(input, (char *)bytes + done, size - done, offset + done);
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

bool input_is_cut(const struct input *input)
{
    return input->pipe && input->pipe->is_cut;
}

int input_explain(const struct input *input, int status, struct tacho_error *error)
{
    if (status >= 0 || !error)
        return status;
    struct tacho_error cause =
        input->pipe && input->pipe->failure.code ? input->pipe->failure : *error;
    error_describe(error, status, "cannot read %s: %s", input->name, cause.message);
    error_remedy(error, "%s", cause.remedy);
    return status;
}
