/* Reads the windows or snapshots of one run as one recording. */
#pragma once

#include "perfdata/extras.h"
#include "perfdata/reader.h"

struct run_file {
    const char *path;
    struct extra_span span; /* of a window or snapshot; else all zero */
};

/* In order of time. */
struct run_files {
    VEC(struct run_file) files;
};

struct recorded_runs {
    VEC(struct run_files) list; /* in the order of their first paths */
};

/* Any path that is no finished window, or cannot be read twice, is a run of its own. So is each
 * unless `joins`. */
struct recorded_runs recorded_runs_find(const char *const *paths, size_t count, bool joins);
void recorded_runs_free(struct recorded_runs *runs);

/* The files must outlast the source. Close it even if this fails. */
int joined_open(struct record_source **source, const struct run_files *run,
                const struct reader_options *options, struct tacho_error *error);
