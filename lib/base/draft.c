#include "base/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

static int folder_length(const struct file_draft *draft)
{
    return (int)(basename(draft->path) - draft->path);
}

static void invent_name(struct file_draft *draft)
{
    snprintf(draft->temporary, sizeof draft->temporary, "%.*s.tacho-%x-%jx", folder_length(draft),
             draft->path, getpid(), (uintmax_t)clock_now_ns());
}

static int open_beside(struct file_draft *draft, mode_t mode)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(draft), draft->path);
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (fd >= 0)
        return fd;
    invent_name(draft); /* NFS has no files without names */
    fd = open(draft->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    if (fd < 0)
        draft->temporary[0] = '\0';
    return fd < 0 ? -errno : fd;
}

int draft_open(struct file_draft *draft, const char *path)
{
    *draft = (struct file_draft){.fd = -1};
    if (snprintf(draft->path, sizeof draft->path, "%s", path) >= PATH_MAX - 64)
        return -ENAMETOOLONG;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0 : errno != ENOENT || !*path)
        return -errno;
    int fd = open_beside(draft, exists ? 0600 : 0666);
    if (exists && (fd == -EACCES || fd == -EROFS)) /* only the file itself may be written */
        fd = memfd_create("draft", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    draft->fd = fd;
    if (exists && fchown(fd, old.st_uid, old.st_gid) < 0 && fchown(fd, -1, old.st_gid) < 0)
        old.st_mode &= ~S_IRWXG | (old.st_mode & S_IRWXO) << 3; /* it is another group's now */
    if (exists)
        fchmod(fd, old.st_mode & ACCESSPERMS);
    return 0;
}

static int link_as(const struct file_draft *draft, const char *name)
{
    char own[32];
    snprintf(own, sizeof own, "/proc/self/fd/%d", draft->fd);
    return linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0 ? -errno : 0;
}

static int rename_over(struct file_draft *draft)
{
    if (!draft->temporary[0]) {
        invent_name(draft);
        int result = link_as(draft, draft->temporary);
        if (result < 0) {
            draft->temporary[0] = '\0';
            return result;
        }
    }
    if (rename(draft->temporary, draft->path) < 0)
        return -errno;
    draft->temporary[0] = '\0';
    return 0;
}

/* For a file that cannot be replaced, as when it is mounted into a container. The room is taken
 * before the first byte is overwritten. */
static int copy_into(struct file_draft *draft)
{
    off_t size = lseek(draft->fd, 0, SEEK_END), done = 0;
    int fd = open(draft->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    bool is_full = size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && errno != EOPNOTSUPP;
    while (!is_full && done < size && sendfile(fd, draft->fd, &done, (size_t)(size - done)) > 0)
        continue;
    bool copied = done == size && ftruncate(fd, size) == 0 && dup3(fd, draft->fd, O_CLOEXEC) >= 0;
    int result = copied ? 0 : -errno;
    close(fd);
    return result;
}

/* NFS tells of a full disk only when a descriptor is closed. */
static int check_written(const struct file_draft *draft)
{
    int copy = fcntl(draft->fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) < 0 ? -errno : 0;
}

int draft_publish(struct file_draft *draft)
{
    int result = check_written(draft);
    return result < 0 || rename_over(draft) == 0 ? result : copy_into(draft);
}

int draft_publish_new(struct file_draft *draft)
{
    int result = check_written(draft);
    if (result < 0)
        return result;
    result = link_as(draft, draft->path);
    if (result == 0 || result == -EEXIST)
        return result;
    return access(draft->path, F_OK) == 0 ? -EEXIST : draft_publish(draft); /* it has no links */
}

void draft_close(struct file_draft *draft)
{
    if (draft->temporary[0])
        unlink(draft->temporary);
    draft->temporary[0] = '\0';
    close_fd(&draft->fd);
}
