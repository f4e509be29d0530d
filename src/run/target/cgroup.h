#pragma once

#include <tacho/error.h>

/* Opens a cgroup, named from the root of the hierarchy that has the perf_event controller or by
 * its whole path. Returns the descriptor, or a negative errno. */
int cgroup_open(const char *name, struct tacho_error *error);
