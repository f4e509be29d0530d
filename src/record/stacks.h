/* Turns a sample's registers and stack bytes into an ordinary call chain. */
#pragma once

#include "record/python.h"

struct stacks {
    struct unwinder *unwinder;
    struct pythons *pythons;
    struct bytes extras; /* that must precede the last sample; the caller empties it */
    struct stack_ends ends;
    struct stack stack;
    uint64_t words[STACK_FRAMES_MAX + 3];
};

struct stacks *stacks_new(const struct sampler *sampler);
void stacks_free(struct stacks *stacks);

/* Appends the sample as it is to be written, marked as perfdata/extras.h describes. */
void stacks_rewrite(struct stacks *stacks, struct spaces *spaces, const void *record,
                    const struct sample *sample, struct bytes *out);

/* The same for a sample with no callers, given the stack of its thread, which is still blocked. */
void stacks_add_to_bare(struct stacks *stacks, struct spaces *spaces, const void *record,
                        const struct sample *sample, const struct stack_sample *copy,
                        struct bytes *out);
