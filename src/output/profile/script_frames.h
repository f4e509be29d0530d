/* The text of a location in `tacho script`. It is made once, and then only copied. */
#pragma once

#include "profile/frames.h"
#include "replay/filter.h"
#include "support/bytes.h"

struct text_run {
    size_t start, length;
};

/* Starts as zeros, but for the first two members. */
struct frame_texts {
    const struct interner *locations;
    struct naming_options naming;
    struct map numbers;    /* of runs, by location and fields */
    struct map exclusions; /* by location */
    VEC(struct text_run) runs;
    struct bytes texts;
};

/* A call stack's lines for one location: several, if code is inlined there. */
void put_stack_frame(struct bytes *out, struct frame_texts *texts, const struct frame *frame,
                     unsigned fields);

/* A line that stands for no code, such as [truncated]. */
void put_stack_marker(struct bytes *out, const char *name, unsigned fields);

/* The end of the line of a sample that has no call stack. */
void put_sampled_frame(struct bytes *out, struct frame_texts *texts, const struct frame *frame,
                       unsigned fields);

/* "solve+0x1a". */
void put_branch_end(struct bytes *out, struct frame_texts *texts, const struct frame *frame);

/* Whether the innermost function at a location passes the filter. */
bool location_is_wanted(struct frame_texts *texts, uint32_t location, const struct filter *filter);
bool location_is_excluded(struct frame_texts *texts, uint32_t location,
                          const struct filter *filter);

void frame_texts_free(struct frame_texts *texts);
