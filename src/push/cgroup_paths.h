/* The paths of cgroups by their ids, remembered after they have been removed. All zero is empty. */
#pragma once

#include "support/intern.h"

struct cgroup_paths {
    struct map by_id;
    struct interner paths;
};

void cgroup_paths_add(struct cgroup_paths *known, uint64_t id, const char *path);

/* Adds those that exist now. Once it knows very many, it forgets the others. */
void cgroup_paths_scan(struct cgroup_paths *known);

/* NULL if it is unknown. It holds until the next scan. */
const char *cgroup_paths_find(const struct cgroup_paths *known, uint64_t id);

void cgroup_paths_free(struct cgroup_paths *known);
