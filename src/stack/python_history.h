/* The runs of frames that earlier samples were known to have, for those that were read too late.
 * A call of the evaluation loop is told by its thread and its stack pointer. Its size is bounded.
 */
#pragma once

#include "stack/python_reader.h"

enum { STEADY_FRAMES_MAX = 32 };

struct remembered_run {
    uint64_t exact_at; /* the time of its sample, if it was read promptly; or 0 */
    uint32_t first, count;
    uint32_t next; /* the number, from 1, of another whose innermost frame had the same address */
};

/* The outermost frames of a call's last run, and in how many runs in a row each has been. */
struct outer_frames {
    struct python_frame frames[STEADY_FRAMES_MAX]; /* the outermost last */
    uint8_t ages[STEADY_FRAMES_MAX];
};

/* All zero is empty. */
struct python_history {
    struct map runs_by_place, outer_by_call;
    VEC(struct remembered_run) runs;
    VEC(struct python_frame) frames;
    VEC(struct outer_frames) outer;
};

static inline uint64_t loop_call_key(uint32_t tid, uint64_t stack_pointer)
{
    return hash_u64(stack_pointer ^ (uint64_t)tid << 42);
}

void python_history_add(struct python_history *history, uint64_t call, struct python_frames run,
                        uint64_t exact_at);

/* The runs whose innermost frame was at an address: the latest for each code that was there. Gives
 * the one after `run`, which starts as NULL. */
const struct remembered_run *python_history_next(const struct python_history *history,
                                                 uint64_t call, uint64_t address,
                                                 const struct remembered_run *run);

static inline struct python_frames python_history_frames(const struct python_history *history,
                                                         const struct remembered_run *run)
{
    return (struct python_frames){history->frames.at + run->first, run->count};
}

/* The outer frames that have long been in every run of the call, and are in the `later` one too
 * unless that is empty. */
struct python_frames python_history_steady(const struct python_history *history, uint64_t call,
                                           struct python_frames later);

void python_history_free(struct python_history *history);
