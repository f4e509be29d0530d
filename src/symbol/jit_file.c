#include "symbol/jit_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

/* The last number of a line of /proc/PID/status. */
static bool status_number(const char *status, const char *label, uint64_t *number)
{
    const char *line = strstr(status, label);
    if (!line)
        return false;
    const char *end = strchrnul(line + 1, '\n'), *tab = memrchr(line, '\t', (size_t)(end - line));
    *number = tab ? strtoull(tab, NULL, 10) : 0;
    return tab != NULL;
}

struct jit_writer jit_writer_of(uint32_t running_pid)
{
    struct jit_writer writer = {.owner = geteuid()};
    char status[4096];
    uint64_t number;
    if (!running_pid || file_read_value(status, sizeof status, "/proc/%u/status", running_pid) < 0)
        return writer;
    if (status_number(status, "\nUid:", &number))
        writer.owner = (uid_t)number;
    if (status_number(status, "\nNStgid:", &number)) {
        writer.pid = running_pid;
        writer.inner_pid = (uint32_t)number;
    }
    return writer;
}

struct jit_file jit_file_new(const struct jit_writer *writer, const char *path,
                             const char *own_path)
{
    return (struct jit_file){
        .path = text_copy(path),
        .inner_path = writer->pid ? text_format("/proc/%u/root%s", writer->pid, own_path) : NULL,
        .owner = writer->owner,
        .fd = -1,
        .failure = -ENOENT,
    };
}

static bool trusted(const struct jit_file *file, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 &&
           (status->st_uid == 0 || status->st_uid == geteuid() || status->st_uid == file->owner);
}

static int open_trusted(const struct jit_file *file, const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return -errno;
    if (!trusted(file, &status))
        return -EPERM;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && trusted(file, &status))
        return fd;
    close(fd);
    return -EPERM;
}

void jit_file_reopen(struct jit_file *file)
{
    int fd = file->inner_path ? open_trusted(file, file->inner_path) : -ENOENT;
    /* Under the outer name there may be another's file, unless the two names are the same. */
    if (fd < 0 && (!file->inner_path || text_ends_with(file->inner_path, file->path)))
        fd = open_trusted(file, file->path);
    file->failure = MIN(fd, 0);
    if (fd >= 0) {
        close_fd(&file->fd);
        file->fd = fd;
    }
}

void jit_file_free(struct jit_file *file)
{
    if (file->path)
        close_fd(&file->fd);
    free(file->inner_path);
    free(file->path);
}
