#include "region/family.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "region/ancestors.h"
#include "region/guest.h"
#include "region/names.h"
#include "region/request.h"

static bool map_file(struct family *family, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size != REGION_MEMORY_SIZE ||
        status.st_uid != geteuid() || memory_map(&family->memory, fd, REGION_MEMORY_SIZE) < 0)
        return false;
    family->inode = status.st_ino;
    return true;
}

static bool join_process(struct family *family, pid_t pid, const char *name)
{
    char path[32], target[96];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool joined = false;
    for (const struct dirent *entry; !joined && (entry = readdir(folder));) {
        ssize_t size = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        target[MAX(size, 0)] = '\0';
        if (!text_starts_with(target, "/memfd:") || !strstr(target, name))
            continue;
        int fd = openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC);
        joined = map_file(family, fd);
        close_fd(&fd);
        family->head = pid;
        family->fd = (int)strtol(entry->d_name, NULL, 10);
    }
    closedir(folder);
    return joined;
}

static int make_file(const char *name)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit); /* which binds a file in memory too, with a signal */
    int fd = limit.rlim_cur < REGION_MEMORY_SIZE ? -1 : memfd_create(name, MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, REGION_MEMORY_SIZE) < 0)
        close_fd(&fd);
    return fd < 0 ? fd : guest_move_aside(fd);
}

int family_join(struct family *family, const char *output, const char *events,
                const struct counter_set *set)
{
    char name[64];
    snprintf(name, sizeof name, "tacho-regions-%d-%08x-%08x", CHANNEL_VERSION,
             name_hash(output, SIZE_MAX), name_hash(events, SIZE_MAX));
    for (struct ancestor ancestor = {.parent = getpid()}; ancestor_next(&ancestor);) {
        if (join_process(family, ancestor.pid, name)) {
            memory_take_layout(&family->memory);
            return 0;
        }
    }
    *family = (struct family){.is_head = true, .head = getpid(), .fd = make_file(name)};
    int result = 0;
    if (!map_file(family, family->fd)) {
        close_fd(&family->fd);
        result = memory_map(&family->memory, -1, REGION_MEMORY_SIZE);
    }
    if (result == 0)
        memory_prepare(&family->memory, MODE_COUNT, set, true);
    return result;
}

bool family_leave(struct family *family)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", family->head, family->fd);
    bool is_held = stat(path, &status) == 0 && status.st_ino == family->inode;
    if (family->is_head &&
        is_held) /* or the program has closed it, and the number may be in use again */
        close_fd(&family->fd);
    return family->is_head || !is_held;
}
