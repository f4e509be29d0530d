/* Asks the binaries about many locations at once, one binary on each core. */
#pragma once

#include "base/vec.h"
#include "symbol/source.h"

/* The locations in one binary. */
struct lookup {
    struct binary *binary;
    struct binary *debug_source; /* it, or its twin from an earlier recording; NULL for none */
    bool lines;
    bool is_last; /* the binary will get no further questions */
    size_t count;
    uint64_t *offsets; /* ascending */

    /* The answers, to be freed with lookup_free(). */
    struct function *functions;
    uint8_t *depths; /* how many of `sources` each offset has */
    VEC(struct source_frame) sources;
};

void lookups_run(struct lookup *lookups, size_t count);
void lookup_free(struct lookup *lookup);
