/* Turns a finished window into what Pyroscope takes: a profile for each event in each cgroup. */
#pragma once

#include "push/cgroup_paths.h"
#include "push/labels.h"
#include "push/server.h"

/* What lasts from window to window. */
struct upload_context {
    const struct labels *labels;
    const char *service; /* or NULL, for each cgroup's own */
    struct cgroup_paths cgroups;
};

struct uploads {
    VEC(struct upload) list;
};

/* A window without samples gives none. Free them even if this fails. */
int uploads_of_window(struct uploads *uploads, struct upload_context *context, const char *path,
                      struct tacho_error *error);

void uploads_free(struct uploads *uploads);
