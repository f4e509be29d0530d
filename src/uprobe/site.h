/* A place for a uprobe, and how the kernel is to fetch its arguments there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum { PROBE_ARGUMENTS_MAX = 12 };

struct probe_argument {
    char fetch[48]; /* as in uprobe_events: "%di", "-8(%bp)" or "\5"; "" if it cannot be had */
    char type[4];   /* "s32" */
};

struct probe_site {
    const char *path;
    uint64_t offset;
    uint64_t semaphore; /* the offset of a counter that tells the program of the probe, or 0 */
    struct probe_argument arguments[PROBE_ARGUMENTS_MAX];
};

struct probe_sites {
    VEC(struct probe_site) list;
};
