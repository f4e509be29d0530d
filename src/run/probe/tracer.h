/* Follows every thread and descendant of a target with ptrace, changing nothing in them.
 *
 * A uprobe cannot be inherited: the kernel looks for its path in the memory of whoever forks, and
 * makes that fork fail. So each thread needs probes of its own, before its first instruction. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <tacho/error.h>

#include "support/map.h"

/* The thread stands still during `exec` and `trap`, and during `begin` unless it was running
 * before it was followed. A thread that calls exec ends first, as it may have changed its id. */
struct tracer_hooks {
    void (*begin)(void *context, pid_t tid);
    void (*exec)(void *context, pid_t tid);
    bool (*trap)(void *context, pid_t tid); /* true if it stands at a breakpoint */
    void (*end)(void *context, pid_t tid);
    void *context;
};

struct tracer {
    struct tracer_hooks hooks;
    pid_t command;      /* its exit status is left for its parent to collect */
    int fd;             /* readable when there is something to serve */
    struct map threads; /* each followed thread: whether it was last told to step */
};

int tracer_open(struct tracer *tracer, struct tracer_hooks hooks, pid_t command,
                struct tacho_error *error);

int tracer_follow_thread(struct tracer *tracer, pid_t tid, struct tacho_error *error);
int tracer_follow_process(struct tracer *tracer, pid_t pid, struct tacho_error *error);

void tracer_serve(struct tracer *tracer);

/* Lets every thread go on untraced. Their traps must be gone by now. */
void tracer_close(struct tracer *tracer);
