/* The one symbolizer: from a place in a binary to the functions there, inlined ones included. */
#pragma once

#include "base/vec.h"
#include "symbol/source.h"

struct symbolize_options {
    bool inlines, lines;
};

struct symbolized {
    struct function function; /* by the symbols; all zero if they have none there */
    size_t depth;             /* at least 1 */
    /* The innermost first. Every one but the last is inlined into the next. */
    struct source_frame frames[INLINE_DEPTH_MAX];
};

/* `binary` is NULL for an address that nothing maps. */
void symbolize(struct binary *binary, uint64_t offset, struct symbolize_options options,
               struct symbolized *out);

/* Many places in one binary, to be asked about at once. */
struct symbolize_batch {
    struct binary *binary;
    struct binary *debug_source; /* it, or its twin from an earlier recording */
    struct symbolize_options options;
    bool is_last; /* the binary will get no further questions */
    size_t count;
    uint64_t *offsets; /* ascending */

    /* The answers, to be freed with symbolize_batch_free(). */
    uint8_t *depths; /* how many of `frames` each offset has */
    VEC(struct source_frame) frames;
    bool has_debug_information;
};

/* One binary on each core. */
void symbolize_batches(struct symbolize_batch *batches, size_t count);
void symbolize_batch_free(struct symbolize_batch *batch);
