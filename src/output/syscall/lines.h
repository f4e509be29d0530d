/* A line for each system call, in the layout of `perf trace`. */
#pragma once

#include <stdio.h>

#include "event/machine.h"
#include "output/profile/script_frames.h"
#include "output/syscall/arguments.h"

/* Starts as zeros, but for the first group of members. */
struct syscall_lines {
    FILE *stream;
    const struct replay *replay;
    struct machine *machine; /* whose tracefs names the arguments */
    uint64_t max_stack;      /* or 0 */

    struct bytes out;
    int failure; /* of the first write that had one */
    struct frame_texts frames;
    struct map styles;  /* by ABI and name */
    VEC(char *) labels; /* by thread */
};

/* Its time counts from `origin_ns`. */
void syscall_lines_add(struct syscall_lines *lines, const struct syscall *call, uint64_t origin_ns);

/* Writes whole lines only, so that the program's own output does not cut into one. */
void syscall_lines_flush(struct syscall_lines *lines);

void syscall_lines_free(struct syscall_lines *lines);
