/* Stacks as a table in which each row is a frame and names the row of its caller. Stacks that
 * begin alike share rows. The page and the Firefox Profiler both take them so. All zero is empty.
 */
#pragma once

#include "profile/profile.h"
#include "support/map.h"

enum { PREFIX_INLINED = 1, PREFIX_INFERRED = 2 };

struct prefix {
    uint32_t caller; /* an earlier row, or PROFILE_NONE */
    uint32_t function;
    uint32_t flags;
};

struct prefixes {
    VEC(struct prefix) rows;
    struct map by_frame, by_stack;
};

/* Returns the row of the stack's sampled frame. `root` becomes the caller of its outermost. */
uint32_t prefixes_add(struct prefixes *prefixes, const struct profile *profile, uint32_t stack,
                      uint32_t root);

void prefixes_free(struct prefixes *prefixes);
