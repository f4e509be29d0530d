#include "push/cgroup_paths.h"

#include <dirent.h>
#include <sys/stat.h>

#include "run/target/cgroup.h"
#include "support/memory.h"

enum { REMEMBERED_MAX = 1 << 15 };

void cgroup_paths_add(struct cgroup_paths *known, uint64_t id, const char *path)
{
    *map_at(&known->by_id, id) = intern(&known->paths, path);
}

/* A cgroup's id is the inode of its folder. */
static void scan_folder(struct cgroup_paths *known, const char *folder, size_t root_length)
{
    DIR *entries = opendir(folder);
    struct stat status;
    if (stat(folder, &status) == 0)
        cgroup_paths_add(known, status.st_ino, folder[root_length] ? folder + root_length : "/");
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        char *child = text_format("%s/%s", folder, entry->d_name);
        scan_folder(known, child, root_length);
        free(child);
    }
    closedir(entries);
}

void cgroup_paths_scan(struct cgroup_paths *known)
{
    if (known->by_id.len > REMEMBERED_MAX)
        cgroup_paths_free(known);
    char *root = cgroup_root();
    if (root)
        scan_folder(known, root, strlen(root));
    free(root);
}

const char *cgroup_paths_find(const struct cgroup_paths *known, uint64_t id)
{
    const uint64_t *path = map_find(&known->by_id, id);
    return path ? interned_text(&known->paths, (uint32_t)*path) : NULL;
}

void cgroup_paths_free(struct cgroup_paths *known)
{
    map_free(&known->by_id);
    interner_free(&known->paths);
    *known = (struct cgroup_paths){0};
}
