#include "perfdata/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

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

int destination_create(struct destination *destination, struct tacho_error *error)
{
    if (destination->is_stream)
        return 0;
    char *temporary = text_format("%s.XXXXXX", destination->path);
    destination->fd = mkostemp(temporary, O_CLOEXEC); /* mode 0600 */
    if (destination->fd >= 0) {
        destination->temporary = temporary;
        return 0;
    }
    int result = fail_system(error, -errno, "cannot create %s", destination->name);
    error_remedy(error, "Choose another place with -o.");
    free(temporary);
    return result;
}

static bool keep_previous(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    char *old = text_format("%s.old", path);
    bool kept = rename(path, old) == 0;
    free(old);
    return kept;
}

void destination_commit(struct destination *destination, struct notes *notes)
{
    if (!destination->temporary)
        return;
    if (keep_previous(destination->path) &&
        rename(destination->temporary, destination->path) == 0) {
        free(destination->temporary);
    } else {
        notes_add(notes, NOTE_INCOMPLETE, "not-renamed",
                  "The recording is in %s, since %s cannot be moved aside: %s.",
                  destination->temporary, destination->name, strerror(errno));
        free(destination->name);
        destination->name = destination->temporary;
    }
    destination->temporary = NULL;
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
