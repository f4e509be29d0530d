/* Lines and inlined functions that a recording carries for a binary that only its own process
 * could reach, as in a container. All zero is empty. */
#pragma once

#include "base/vec.h"
#include "support/map.h"
#include "symbol/source.h"

struct carried_source {
    VEC(struct source_frame) frames;
    struct map runs; /* from an offset to the first of its frames, and their number */
    uint64_t last_offset;
    bool is_given; /* even if the binary had no debug information */
};

/* Whether a reader would look for its file in vain. */
bool binary_is_out_of_reach(struct binary *binary);

/* Takes the frames of each offset in turn, the innermost first, and copies their texts. NULL for
 * `frame` says only that the recording has all there was. */
void binary_carry_source(struct binary *binary, uint64_t offset, const struct source_frame *frame);

bool binary_has_carried_source(struct binary *binary);

/* As binary_source(), or without lines binary_inlines(). */
size_t binary_carried_source(struct binary *binary, uint64_t offset, bool with_lines,
                             struct source_frame frames[INLINE_DEPTH_MAX]);

void carried_source_free(struct carried_source *source);
