/* Applies rules, frame after frame, for as long as the memory at hand allows. */
#pragma once

#include "unwind/rule_cache.h"
#include "unwind/stack_memory.h"
#include "unwind/unwind.h"

/* Above this, arm64 keeps a pointer's authentication code. */
#define ARM64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* A walk that stops for want of memory can go on from the same frame when given more. */
struct walk {
    struct rule_cache *rules;
    const struct space *space;
    struct stack_memory memory;
    struct registers registers; /* of the last frame */
    bool exact;                 /* its pc is not a return address */
    bool by_frame_pointer;      /* that is how it was reached */
    bool switched_stacks;
    bool misread_leaf; /* the sampled frame's RULE_READ led nowhere, and said it had no frame */
    const struct rule *leaf_rule; /* in place of the cache's, for the sampled frame; or NULL */
    size_t first_lacking;         /* the first frame whose file was not at hand, plus 1; or 0 */
    uint64_t last_slot;           /* where its pc was read from, or 0 */
    struct stack *stack;
    uint64_t *stack_pointers; /* of each frame of the stack */
};

/* Adds frames to the stack, which must hold the current one. STACK_COPY_TOO_SMALL stands for any
 * want of memory, at `memory.missed`. */
enum stack_end walk_on(struct walk *walk);
