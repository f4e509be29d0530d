#include "region/result_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "region/ancestors.h"

enum { MOST_TRIES = 1000 };

static bool started_with(pid_t pid, const char *variable)
{
    char path[32], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *entries = fopen(path, "re");
    if (!entries)
        return false;
    bool found = false;
    for (size_t room; !found && getdelim(&entry, &room, '\0', entries) > 0;)
        found = text_starts_with(entry, variable) && entry[strlen(variable)] == '=';
    free(entry);
    fclose(entries);
    return found;
}

uint64_t result_file_job_start(const char *variable)
{
    uint64_t start = clock_read_ns(CLOCK_REALTIME), boot = start - clock_read_ns(CLOCK_BOOTTIME);
    for (struct ancestor ancestor = {.parent = getppid()};
         ancestor_next(&ancestor) && started_with(ancestor.pid, variable);)
        start = boot + ancestor.started_ns;
    return start;
}

static bool is_of_this_job(const struct result_file *file, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size &&
           timespec_to_ns(status.st_mtim) >= file->job_start_ns;
}

static int open_descriptor(struct result_file *file, const char *path)
{
    char end[PATH_MAX];
    struct stat status;
    int result = file_follow_trusted_links(path, end, NULL);
    if (result < 0)
        return result;
    int fd = file_descriptor_at(path);
    if (fd >= 0) {
        fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else {
        if ((result = draft_open(&file->draft, end)) < 0)
            return result;
        file->displaces = is_of_this_job(file, end);
        fd = fcntl(file->draft.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    return fd < 0 ? -errno : fd;
}

int result_file_open(struct result_file *file, const char *path, uint64_t job_start_ns)
{
    *file = (struct result_file){.draft.fd = -1, .job_start_ns = job_start_ns};
    int fd = open_descriptor(file, path);
    file->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (file->stream)
        return 0;
    int result = fd < 0 ? fd : -errno;
    close_fd(&fd);
    draft_close(&file->draft);
    return result;
}

/* Others may be at it too, so a file is first taken out of their reach, and only then judged. */
static bool make_way(const struct result_file *file)
{
    const char *path = file->draft.path;
    char taken[PATH_MAX + 32], numbered[PATH_MAX + 32];
    snprintf(taken, sizeof taken, "%s.%d.%ju", path, getpid(), (uintmax_t)clock_now_ns());
    if (rename(path, taken) < 0)
        return errno == ENOENT;
    bool is_wanted = is_of_this_job(file, taken) || file_is_recording(taken);
    for (unsigned number = 1; is_wanted; number++) {
        snprintf(numbered, sizeof numbered, "%s.%u", path, number);
        is_wanted = link(taken, numbered) < 0;
        if (is_wanted && errno != EEXIST)
            return true;
    }
    unlink(taken);
    return true;
}

static int publish(struct result_file *file)
{
    /* The file system's own clock is too coarse to tell this job from one just before. */
    struct timespec now = timespec_from_ns(clock_read_ns(CLOCK_REALTIME));
    futimens(file->draft.fd, (struct timespec[]){now, now});
    for (int tries = 0;; tries++) {
        int result = draft_publish_new(&file->draft);
        if (result != -EEXIST)
            return result;
        if (tries == MOST_TRIES || !make_way(file))
            return draft_publish(&file->draft);
    }
}

int result_file_close(struct result_file *file)
{
    int result = ferror(file->stream) ? -(errno ?: EIO) : 0;
    if (fclose(file->stream) != 0)
        result = -errno;
    if (result == 0 && file->draft.fd >= 0)
        result = publish(file);
    draft_close(&file->draft);
    return result;
}
