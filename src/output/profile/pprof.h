/* pprof's format: a gzipped protocol buffer, as its profile.proto describes. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "support/bytes.h"

/* The file holds every event, and pprof opens on this one. */
void pprof_write(FILE *stream, const struct profile *profile, uint32_t event);

/* One event of one recording, for a store of profiles, which has no use for threads' ids. */
struct pprof_series {
    uint32_t event;
    const char *type; /* what to call it */
    uint64_t time_ns;
    size_t size_limit; /* before compression */
};

struct pprof_sample {
    uint32_t stack;
    const char *comm, *region; /* the second may be NULL */
    struct weight weight;
};

/* Stops after the sample that passes the size limit, and returns how many it has taken. */
size_t pprof_put_series(struct bytes *out, const struct profile *profile,
                        const struct pprof_series *series, const struct pprof_sample *samples,
                        size_t count);
