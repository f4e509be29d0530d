/* The files in which a target's probes are looked for. */
#pragma once

#include "run/target/options.h"

struct probed_file {
    char *name;     /* as its process knows it */
    char *path;     /* by which tacho reaches it */
    size_t program; /* the files of one come together, in the order in which they define names */
};

struct probed_files {
    VEC(struct probed_file) list;
};

/* The target's programs with their libraries; or with `wanted`, those of that name or path. */
struct probed_files probed_files_of(const struct target_options *target, const char *wanted);

void probed_files_free(struct probed_files *files);
