#pragma once

#include <tacho/error.h>

/* Where the hierarchy with the perf_event controller is mounted, to be freed; or NULL. */
char *cgroup_root(void);

/* Opens a cgroup, named from the root of the hierarchy that has the perf_event controller or by
 * its whole path. Returns the descriptor, or a negative errno. */
int cgroup_open(const char *name, struct tacho_error *error);
