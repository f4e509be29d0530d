/* Turns a sample's registers and stack bytes into an ordinary call chain.
 *
 * An unwinder completes a cut stack from its thread's earlier ones. So each sampled thread has a
 * lane, with an unwinder that sees all of its samples. Lanes can work side by side. */
#pragma once

#include "record/python.h"

struct stacks {
    struct pythons *pythons;
    struct bytes extras; /* that must precede the last sample; the caller empties it */
    struct stack_ends ends;
    size_t lane_count;
    struct lane **lanes; /* each from its first sample */
    struct shared_rules *rules;
};

struct stack_ending {
    enum stack_end end; /* STACK_END_COUNT if there was nothing to unwind */
    struct binary *absent;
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

static inline size_t stacks_lane_of(const struct stacks *stacks, uint32_t tid)
{
    return stacks->lane_count == 1 ? 0 : hash_u64(tid) % stacks->lane_count;
}

/* stacks_rewrite() in two steps, for a process that has no Python. The first touches nothing but
 * the sample's lane. */
struct stack_ending stacks_rewrite_apart(struct stacks *stacks, const struct space *space,
                                         const void *record, const struct sample *sample,
                                         struct bytes *out);
void stacks_count(struct stacks *stacks, struct stack_ending ending);
