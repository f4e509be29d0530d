#include "output/profile/prefixes.h"

#include "support/memory.h"

/* Both maps hold a row plus one, since a new entry starts as 0. */

static uint32_t add_frame(struct prefixes *prefixes, const struct profile_frame *frame,
                          uint32_t caller)
{
    uint32_t flags =
        (frame->inlined ? PREFIX_INLINED : 0) | (frame->inferred ? PREFIX_INFERRED : 0);
    uint64_t *row =
        map_at(&prefixes->by_frame, (uint64_t)caller << 32 | frame->function << 2 | flags);
    if (!*row) {
        VEC_PUSH(&prefixes->rows, {caller, frame->function, flags});
        *row = prefixes->rows.len;
    }
    return (uint32_t)(*row - 1);
}

uint32_t prefixes_add(struct prefixes *prefixes, const struct profile *profile, uint32_t stack,
                      uint32_t root)
{
    uint64_t *known = map_at(&prefixes->by_stack, (uint64_t)root << 32 | stack);
    if (!*known) {
        const struct profile_stack *frames = &profile->stacks.at[stack];
        uint32_t row = root;
        for (uint32_t i = frames->depth; i-- > 0;)
            row = add_frame(prefixes, &profile->frames.at[frames->frames[i]], row);
        *known = (uint64_t)row + 1;
    }
    return (uint32_t)(*known - 1);
}

void prefixes_free(struct prefixes *prefixes)
{
    VEC_FREE(&prefixes->rows);
    map_free(&prefixes->by_frame);
    map_free(&prefixes->by_stack);
}
