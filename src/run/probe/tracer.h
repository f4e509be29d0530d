/* Follows every thread and descendant of a target with ptrace, changing nothing in them.
 *
 * A uprobe cannot be inherited: the kernel looks for its path in the memory of whoever forks, and
 * makes that fork fail. So each thread needs probes of its own, before its first instruction.
 *
 * It is for a process that does nothing else, and lets go by ending: PTRACE_DETACH would have to
 * stop each thread first, which a system call can notice. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <tacho/error.h>

#include "support/map.h"

/* The thread stands still during `exec` and `trap`, and during `begin` unless it was running
 * before it was followed. A thread that calls exec ends first, as it may have changed its id. */
struct tracer_hooks {
    void (*begin)(void *context, pid_t tid);
    void (*exec)(void *context, pid_t tid);
    void (*trap)(void *context, pid_t tid);
    void (*prctl)(void *context, int option); /* see restart_prctl() */
    void (*leave)(void *context, pid_t tid);  /* it is to go on untraced: no trap may stop it */
    void (*end)(void *context, pid_t tid);
    void *context;
};

struct tracer {
    struct tracer_hooks hooks;
    int fd;             /* readable when there is something to serve */
    struct map threads; /* of struct tracee, by id */
    bool has_deadlines, has_held, closing;
};

/* SIGCHLD must be blocked. */
int tracer_open(struct tracer *tracer, struct tracer_hooks hooks, struct tacho_error *error);

int tracer_follow_thread(struct tracer *tracer, pid_t tid, struct tacho_error *error);
int tracer_follow_process(struct tracer *tracer, pid_t pid, struct tacho_error *error);

/* Returns when to call it again at the latest, in clock_now_ns(). */
uint64_t tracer_serve(struct tracer *tracer);

/* The traps must be gone by now. Returns once no thread has anything more to come from them, and
 * calls no hook meanwhile. */
void tracer_close(struct tracer *tracer);
