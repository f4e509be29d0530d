/* This process's place in a job that mpirun or srun launched, and output paths that use it. */
#pragma once

#include <stdint.h>

enum { RANKS_MAX = 1 << 30 };

struct rank {
    int64_t rank; /* -1 without a launcher */
    int64_t size; /* -1 if the launcher does not say */
    char host[256];
};

struct rank rank_from_environment(void);

/* How many of the job's ranks run on this host, at most. 1 if no launcher says. */
uint64_t rank_count_on_host(void);

/* Expands %r (the rank, 0 without a launcher), %h (the host), %p (this process) and %%; any other %
 * stays as it is. In a job of several ranks, a path without %r gets the rank before its extension
 * (perf.data becomes perf.3.data), unless it has %p and %h, is "-", or names a device or a pipe.
 * The caller frees the result, which is NULL without memory. */
char *rank_expand_path(const struct rank *rank, const char *pattern);
