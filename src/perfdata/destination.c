#include "perfdata/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "perfdata/extras.h"
#include "perfdata/format.h"
#include "support/memory.h"

#define SLIGHT_MARK "user.tacho.slight"

static int take_stream(struct destination *destination, int fd, struct tacho_error *error)
{
    if (fd < 0)
        return fail_system(error, -errno, "cannot write to %s", destination->name);
    destination->fd = fd;
    destination->is_stream = true;
    struct stat ours, standard;
    destination->is_standard_output =
        fstat(fd, &ours) == 0 && fstat(STDOUT_FILENO, &standard) == 0 && !S_ISCHR(ours.st_mode) &&
        ours.st_dev == standard.st_dev && ours.st_ino == standard.st_ino;
    if (!isatty(fd))
        return 0;
    error_describe(error, -EINVAL, "%s is a terminal, and a recording is not text",
                   destination->name);
    error_remedy(error, "Pipe it to `tacho report -i -`, or name a file with -o.");
    return -EINVAL;
}

int destination_find(struct destination *destination, const char *path, struct tacho_error *error)
{
    bool standard = text_equal(path, "-");
    *destination =
        (struct destination){.fd = -1, .name = text_copy(standard ? "standard output" : path)};
    destination->found_ns = clock_read_ns(CLOCK_REALTIME);
    if (standard)
        return take_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                           error);

    char end[PATH_MAX];
    int result = file_follow_trusted_links(path, end, error);
    if (result < 0)
        return result;
    int fd = file_descriptor_at(path);
    if (fd >= 0)
        return take_stream(destination, fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error);
    destination->path = text_copy(end);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return take_stream(destination, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), error);
    return 0;
}

int destination_find_hidden(struct destination *destination, const char *path,
                            struct tacho_error *error)
{
    char end[PATH_MAX];
    int result = file_follow_trusted_links(path, end, error);
    *destination = (struct destination){.fd = -1,
                                        .name = text_copy(path),
                                        .path = text_copy(result < 0 ? path : end),
                                        .found_ns = clock_read_ns(CLOCK_REALTIME),
                                        .is_hidden = true};
    return result;
}

static bool is_of_invoker(const struct stat *file, const char *variable)
{
    uint64_t uid;
    return text_to_u64(getenv(variable) ?: "", &uid) && uid == file->st_uid;
}

/* hotspot makes an empty file before it records as root, to be able to read the result. Only the
 * user behind pkexec or sudo may: anyone could plant such a file. */
static int take_placeholders_owner(const struct destination *destination)
{
    struct stat file;
    if (geteuid() != 0 || lstat(destination->path, &file) < 0 || file.st_size ||
        !(is_of_invoker(&file, "PKEXEC_UID") || is_of_invoker(&file, "SUDO_UID")))
        return 0;
    return fchown(destination->fd, file.st_uid, file.st_gid);
}

int destination_create(struct destination *destination, struct tacho_error *error)
{
    if (destination->is_stream)
        return 0;
    const char *path = destination->path, *file = basename(path);
    char *temporary = text_format("%.*s%s%s.XXXXXX", (int)(file - path), path,
                                  destination->is_hidden ? "." : "", file);
    destination->fd = mkostemp(temporary, O_CLOEXEC); /* mode 0600 */
    if (destination->fd >= 0) {
        flock(destination->fd, LOCK_EX | LOCK_NB); /* tells other runs that it is in use */
        destination->temporary = temporary;
        take_placeholders_owner(destination); /* some file systems have no owners */
        return 0;
    }
    int result = fail_system(error, -errno, "cannot create %s", destination->name);
    error_remedy(error, "Choose another place with -o.");
    free(temporary);
    return result;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

/* Not every file system keeps the mark, but a finished recording shows if it has no samples. */
static bool is_worth_keeping(const char *path)
{
    struct file_header header = {0};
    int fd = file_open_regular(path);
    bool worth =
        fd >= 0 ? read(fd, &header, sizeof header) > 0 && fgetxattr(fd, SLIGHT_MARK, NULL, 0) < 0
                : fd == -EACCES;
    close_fd(&fd);
    return worth && !(header.magic == PERFDATA_MAGIC && has_feature(&header, FEATURE_TACHO) &&
                      !has_feature(&header, FEATURE_SAMPLE_TIME));
}

struct earlier_names {
    char old[PATH_MAX + 8], older[PATH_MAX + 8];
};

static struct earlier_names earlier_names(const char *path)
{
    struct earlier_names names;
    snprintf(names.old, sizeof names.old, "%s.old", path);
    snprintf(names.older, sizeof names.older, "%s.older", path);
    return names;
}

static int move_previous(struct destination *destination)
{
    struct earlier_names names = earlier_names(destination->path);
    bool old_is_good = is_worth_keeping(names.old);
    if (old_is_good && !is_worth_keeping(destination->path))
        return unlink(destination->path) < 0 ? -errno : 0;
    destination->moved_old = old_is_good && rename(names.old, names.older) == 0;
    destination->moved_previous = rename(destination->path, names.old) == 0;
    int result = destination->moved_previous ? 0 : -errno;
    if (result < 0 && destination->moved_old)
        rename(names.older, names.old);
    destination->moved_old &= result == 0;
    return result;
}

/* -EBUSY if the file is that of a run which overlaps this one. Whoever has its lock may move it. */
static int clear_path(struct destination *destination)
{
    int fd = file_open_regular(destination->path), result = 0;
    bool in_use = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    struct stat locked, named;
    if (lstat(destination->path, &named) == 0) {
        uint64_t written_ns = timespec_to_ns(named.st_mtim);
        in_use |=
            fd == -ENOENT || (fstat(fd, &locked) == 0 && locked.st_ino != named.st_ino) ||
            (written_ns > destination->found_ns && written_ns < clock_read_ns(CLOCK_REALTIME));
        if (in_use)
            result = -EBUSY;
        else if (S_ISREG(named.st_mode) && named.st_size)
            result = move_previous(destination);
        else if (unlink(destination->path) < 0)
            result = -errno;
    }
    close_fd(&fd);
    return result;
}

/* -EBUSY if there is a file of that name. */
static int rename_to_new(const char *from, const char *to)
{
    int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result < 0 && errno == EINVAL && (result = link(from, to)) == 0) /* as on NFS */
        unlink(from);
    if (result < 0 && errno != EEXIST)
        result = rename(from, to);
    return result == 0 ? 0 : errno == EEXIST ? -EBUSY : -errno;
}

static void end_up_at(struct destination *destination, const char *path)
{
    free(destination->name);
    destination->name = text_copy(path);
    destination->is_elsewhere = true;
}

void destination_commit(struct destination *destination, struct notes *notes)
{
    if (!destination->temporary)
        return;
    int result = clear_path(destination);
    if (result == 0)
        result = rename_to_new(destination->temporary, destination->path);
    if (result == -EBUSY) {
        char *own = text_format("%s.%d", destination->path, getpid());
        end_up_at(destination,
                  rename_to_new(destination->temporary, own) == 0 ? own : destination->temporary);
        free(own);
    } else if (result < 0) {
        notes_add(notes, NOTE_INCOMPLETE, "not-renamed",
                  "The recording is in %s, since %s cannot be moved aside: %s.",
                  destination->temporary, destination->name, strerror(-result));
        end_up_at(destination, destination->temporary);
    }
    free(destination->temporary);
    destination->temporary = NULL;
}

static const char *present_path(const struct destination *destination)
{
    return destination->temporary
               ?: destination->is_elsewhere ? destination->name
                                            : destination->path;
}

int destination_rename(struct destination *destination, const char *path)
{
    int result = rename_to_new(present_path(destination), path);
    if (result < 0)
        return result;
    end_up_at(destination, path);
    free(destination->temporary);
    destination->temporary = NULL;
    return 0;
}

void destination_remove(struct destination *destination)
{
    if (destination->fd >= 0)
        unlink(present_path(destination));
    free(destination->temporary);
    destination->temporary = NULL;
}

bool destination_settle(struct destination *destination, enum recording_worth worth)
{
    if (destination->is_stream)
        return true;
    struct earlier_names names = earlier_names(destination->path);
    bool undone = worth == RECORDING_VOID && destination->moved_previous &&
                  !destination->is_elsewhere && rename(names.old, destination->path) == 0;
    if (undone && destination->moved_old)
        rename(names.older, names.old);
    else if (worth == RECORDING_GOOD && destination->moved_old)
        unlink(names.older);
    else if (worth != RECORDING_GOOD)
        fsetxattr(destination->fd, SLIGHT_MARK, "", 0, 0);
    return !undone;
}

void destination_close(struct destination *destination)
{
    if (destination->temporary)
        unlink(destination->temporary);
    close_fd(&destination->fd);
    free(destination->name);
    free(destination->path);
    free(destination->temporary);
}
