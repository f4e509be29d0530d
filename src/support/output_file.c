#include "support/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"
#include "support/unpack.h"

static int adopt(struct output_file *file, int fd, char *name, struct tacho_error *error)
{
    file->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (file->stream) {
        file->name = name;
        return 0;
    }
    int result = fail_system(error, -errno, "cannot write to %s", name);
    if (fd >= 0)
        close(fd);
    free(name);
    return result;
}

int output_file_on(struct output_file *file, int fd, struct tacho_error *error)
{
    *file = (struct output_file){0};
    char *name = fd == STDOUT_FILENO   ? text_copy("standard output")
                 : fd == STDERR_FILENO ? text_copy("standard error")
                                       : text_format("descriptor %d", fd);
    return adopt(file, fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), name, error);
}

static int open_draft(struct output_file *file, const char *path, const char *end,
                      struct tacho_error *error)
{
    struct file_draft *draft = NEW(struct file_draft);
    int result = draft_open(draft, end);
    result = result < 0 ? fail_system(error, result, "cannot write to %s", path)
                        : adopt(file, draft->fd, text_copy(path), error);
    if (result == 0) {
        file->draft = draft;
        return 0;
    }
    draft->fd = -1;
    draft_close(draft);
    free(draft);
    return result;
}

static bool is_packed_recording(const char *path)
{
    enum { HEAD_SIZE = 256 << 10 }; /* zstd gives nothing until it has a whole block */
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    uint8_t *head = allocate(HEAD_SIZE, 1);
    struct cursor packed = {.at = head, .left = fread(head, 1, HEAD_SIZE, file)};
    struct unpacker *unpacker = unpacker_for(packed);
    char magic[sizeof "PERFILE2"] = "";
    if (unpacker)
        unpacker_run(unpacker, &packed, magic, sizeof magic - 1, NULL);
    unpacker_free(unpacker);
    free(head);
    fclose(file);
    return text_equal(magic, "PERFILE2");
}

int output_file_open(struct output_file *file, const char *path, bool append,
                     struct tacho_error *error)
{
    if (text_equal(path, "-"))
        return output_file_on(file, STDOUT_FILENO, error);
    char end[PATH_MAX];
    int result = file_follow_trusted_links(path, end, error);
    if (result < 0)
        return result;
    int fd = file_descriptor_at(path);
    if (fd >= 0)
        return output_file_on(file, fd, error);
    if (file_is_recording(path) || is_packed_recording(path)) {
        error_describe(error, -EEXIST, "%s is a recording, and -o would overwrite it", path);
        error_remedy(error, "Name another file, or remove it first. report and script read the "
                            "recording that -i names.");
        return -EEXIST;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    *file = (struct output_file){.created = append && !exists && text_equal(end, path)};
    if (!append && (!exists || S_ISREG(status.st_mode)))
        return open_draft(file, path, end, error);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : 0) |
                (text_equal(end, path) ? O_NOFOLLOW : 0);
    return adopt(file, open(path, flags, 0666), text_copy(path), error);
}

int output_spares_input(const char *path, const char *input, struct tacho_error *error)
{
    struct stat written, read;
    if (!path || !input || text_equal(path, "-") || stat(path, &written) < 0 ||
        !S_ISREG(written.st_mode) || stat(input, &read) < 0 || written.st_dev != read.st_dev ||
        written.st_ino != read.st_ino || file_descriptor_at(path) >= 0)
        return 0;
    error_describe(error, -EINVAL, "the output %s would overwrite an input, %s", path, input);
    error_remedy(error, "Name another file with -o.");
    return -EINVAL;
}

int output_spares_command(const char *path, char *const *command, struct tacho_error *error)
{
    if (!path || !command || access(path, F_OK) < 0)
        return 0;
    int result = output_spares_input(path, "/dev/stdin", error);
    for (char *const *word = command; result == 0 && *word; word++)
        if (word != command || strchr(*word, '/')) /* or it is a program on the PATH */
            result = output_spares_input(path, *word, error);
    return result;
}

FILE *output_file_begin(struct output_file *file)
{
    file->begun = true;
    return file->stream;
}

bool output_file_flush(struct output_file *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return false;
    int result = file->draft && file->begun && !file->published ? draft_publish(file->draft) : 0;
    if (result < 0)
        errno = -result;
    file->published = file->begun && result == 0;
    return result == 0;
}

void output_file_abandon(struct output_file *file)
{
    file->begun &= !file->draft;
}

int output_file_close(struct output_file *file, struct tacho_error *error)
{
    int cause = output_file_flush(file) ? 0 : errno ?: EIO;
    if (fclose(file->stream) != 0)
        cause = cause ?: errno;
    int result = cause ? fail_system(error, -cause, "cannot write to %s", file->name) : 0;
    if (file->created && !file->begun)
        unlink(file->name);
    if (file->draft) {
        file->draft->fd = -1; /* which the stream has closed */
        draft_close(file->draft);
    }
    free(file->draft);
    free(file->name);
    *file = (struct output_file){0};
    return result;
}
