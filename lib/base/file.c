#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { LINKS_MAX = 40 };

int file_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    /* O_NONBLOCK, in case the file is swapped for a FIFO just now. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? -errno : fd;
}

PRINTF(3, 0) static int read_value(char *value, size_t size, const char *path_format, va_list args)
{
    char path[PATH_MAX];
    value[0] = '\0';
    if (vsnprintf(path, sizeof path, path_format, args) >= (int)sizeof path)
        return -ENAMETOOLONG;
    int fd = file_open_regular(path);
    if (fd < 0)
        return fd;
    ssize_t length = TEMP_FAILURE_RETRY(read(fd, value, size - 1));
    int result = length < 0 ? -errno : 0;
    close(fd);
    value[MAX(length, 0)] = '\0';
    text_trim_end(value);
    return result;
}

int file_read_value(char *value, size_t size, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    int result = read_value(value, size, path_format, args);
    va_end(args);
    return result;
}

int file_read_number(int64_t *number, const char *path_format, ...)
{
    char value[64];
    va_list args;
    va_start(args, path_format);
    int result = read_value(value, sizeof value, path_format, args);
    va_end(args);
    if (result < 0)
        return result;
    return text_to_i64(text_trim(value), number) ? 0 : -EINVAL;
}

/* Replaces the path of a link by that of its target. */
static int follow_link(char path[PATH_MAX])
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size < 0)
        return -errno;
    size_t kept = target[0] == '/' ? 0 : (size_t)(basename(path) - path);
    if (kept + (size_t)size >= PATH_MAX)
        return -ENAMETOOLONG;
    memcpy(path + kept, target, (size_t)size);
    path[kept + (size_t)size] = '\0';
    return 0;
}

int file_follow_trusted_links(const char *path, char end[PATH_MAX], struct tacho_error *error)
{
    int result = snprintf(end, PATH_MAX, "%s", path) < PATH_MAX ? 0 : -ENAMETOOLONG;
    struct stat status;
    for (int links = 0; result == 0 && lstat(end, &status) == 0; links++) {
        bool is_link = S_ISLNK(status.st_mode);
        bool trusted = status.st_uid == geteuid() || status.st_uid == 0;
        if (!trusted && (is_link || S_ISFIFO(status.st_mode))) {
            error_describe(error, -EPERM, "%s is a %s that another user made", end,
                           is_link ? "link" : "FIFO");
            error_remedy(error, "Remove it, or name another file.");
            return -EPERM;
        }
        if (!is_link)
            break;
        result = links < LINKS_MAX ? follow_link(end) : -ELOOP;
    }
    return result < 0 ? fail_system(error, result, "cannot write to %s", path) : 0;
}

int file_descriptor_at(const char *path)
{
    char step[PATH_MAX];
    struct stat named, held;
    if (stat(path, &named) < 0 || snprintf(step, sizeof step, "%s", path) >= PATH_MAX)
        return -1;
    for (int links = 0; links < LINKS_MAX; links++) {
        uint64_t fd;
        bool is_number = text_to_u64(basename(step), &fd) && fd <= INT_MAX;
        if (follow_link(step) < 0)
            break;
        if (is_number && fstat((int)fd, &held) == 0 && held.st_dev == named.st_dev &&
            held.st_ino == named.st_ino)
            return (int)fd;
    }
    return -1;
}

bool file_is_recording(const char *path)
{
    char magic[sizeof "PERFILE2"];
    return file_read_value(magic, sizeof magic, "%s", path) == 0 &&
           (text_equal(magic, "PERFILE2") || text_equal(magic, "2ELIFREP"));
}

int write_fully(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, size));
        if (written < 0)
            return -errno;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}

void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
