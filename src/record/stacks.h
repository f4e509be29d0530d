/* Turns a sample's registers and stack bytes into an ordinary call chain. */
#pragma once

#include "perfdata/decode.h"
#include "support/bytes.h"
#include "unwind/unwind.h"

struct stacks {
    struct unwinder *unwinder;
    uint64_t ends[STACK_END_COUNT];
    struct stack stack;
    uint64_t words[STACK_FRAMES_MAX + 3];
};

struct stacks *stacks_new(void);
void stacks_free(struct stacks *stacks);

/* Appends the sample as it is to be written, marked as perfdata/extras.h describes. */
void stacks_rewrite(struct stacks *stacks, struct spaces *spaces, const void *record,
                    const struct sample *sample, struct bytes *out);
