#include "run/target/cgroup.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "support/memory.h"

/* The controller is in the unified hierarchy unless an old one has claimed it. */
char *cgroup_root(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    char *root = NULL;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        bool claimed = text_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
        if (claimed || (!root && text_equal(mount->mnt_type, "cgroup2"))) {
            free(root);
            root = text_copy(mount->mnt_dir);
        }
    }
    endmntent(mounts);
    return root;
}

int cgroup_open(const char *name, struct tacho_error *error)
{
    char *root = cgroup_root();
    if (!root)
        return fail_with(error, -ENODEV, "no cgroup file system with perf_event is mounted");
    char *path = text_starts_with(name, root) ? text_copy(name) : text_format("%s/%s", root, name);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        fd = fail_system(error, -errno, "cannot open the cgroup %s", path);
        error_remedy(error, "/proc/PID/cgroup names the cgroup of a process.");
    }
    free(path);
    free(root);
    return fd;
}
