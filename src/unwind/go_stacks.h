/* Go runs the clock, the collector, C code and signal handlers on stacks other than the
 * goroutine's, and a sample has a copy of only one. Frame pointers lead from one to the other, and
 * the kernel followed them as it took the sample. */
#pragma once

#include "unwind/walk.h"

/* All zero is empty. */
struct go_stacks {
    struct map skipped_callers;
    struct callers *callers;
};

/* Takes a walk that has ended short. If that was in Go code and the outermost frame can be reached,
 * adds the frames and returns true. Otherwise leaves all as it was. */
bool go_stacks_join(struct go_stacks *go, const struct unwinder_options *options,
                    const struct stack_sample *sample, const struct walk *walk);

void go_stacks_free(struct go_stacks *go);
