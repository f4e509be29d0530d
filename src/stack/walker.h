/* The one walker of a sample's frames, for the recorder and the reader alike. It gives each
 * distinct place in the code a number, so that nobody has to look at one twice. For one thread at a
 * time. */
#pragma once

#include "perfdata/extras.h"
#include "support/intern.h"
#include "support/notes.h"
#include "unwind/unwind.h"

struct location {
    struct binary *binary; /* NULL for every address outside all mappings */
    uint64_t offset;
    uint64_t is_return; /* 1 if `offset` is the byte before a return address, in the call */
};

enum frame_kind {
    FRAME_INTERRUPTED, /* its address is that of the next instruction to run */
    FRAME_RETURN,      /* the one after a call, which may be in another function */
    FRAME_CALL,        /* within a call */
};

enum frame_context {
    CONTEXT_USER,
    CONTEXT_KERNEL,
    CONTEXT_FOREIGN, /* a guest or a hypervisor */
};

struct frame {
    uint64_t address;
    uint32_t location;
    uint8_t kind, context;
    bool inferred; /* taken from other samples, to complete a cut stack */
};

enum { CHAIN_DEPTH_MAX = 8192 + STACK_FRAMES_MAX + 2 }; /* what a record holds, and is unwound */

/* The sampled frame first. Never empty. */
struct chain {
    uint32_t depth;
    bool truncated;
    struct frame frames[CHAIN_DEPTH_MAX];
};

enum walk_reach {
    WALK_SAMPLED_FRAME,
    WALK_RECORDED_FRAMES, /* leaves a copy of the stack alone */
    WALK_ALL_FRAMES,
    WALK_BRANCH_ENDS, /* no stack, but from and to of each branch record; so it may be empty */
};

struct walker;

/* The spaces must outlast it. */
struct walker *walker_new(struct spaces *spaces, enum arch arch);
void walker_free(struct walker *walker);

/* Says whether call chains are marked as chain_marks() describes. At first they are not. */
void walker_expect_marks(struct walker *walker, bool has_marks);

/* Tells of a function whose frames later chains may have. */
void walker_define(struct walker *walker, struct binaries *binaries,
                   const struct extra_interpreted *function);

/* Says whether an interpreter's own frames are left out beside those of the functions that it
 * runs. At first they are not. */
void walker_fold_interpreters(struct walker *walker, bool folds);

/* The chain holds until the next call. */
const struct chain *walk_frames(struct walker *walker, const struct perf_event_attr *attr,
                                const struct sample *sample, enum walk_reach reach);

/* The same, from the last user function on, if there is one. Not for WALK_BRANCH_ENDS. */
const struct chain *walk_user_frames(struct walker *walker, const struct perf_event_attr *attr,
                                     const struct sample *sample, enum walk_reach reach);

/* How many frames that leaves out. */
uint32_t frames_below_user(const struct chain *chain);

/* All that it has met, by their numbers. The table lives, and grows, as long as the walker. */
const struct interner *walker_locations(const struct walker *walker);

/* Numbers them from 0 again. */
void walker_forget_locations(struct walker *walker);

static inline const struct location *location_at(const struct interner *locations, uint32_t number)
{
    return locations->items.at[number].bytes;
}

/* Says why stacks were cut. */
void walker_add_notes(const struct walker *walker, struct notes *notes);

/* Whether an event's samples can have callers. */
bool attr_has_stacks(const struct perf_event_attr *attr);
