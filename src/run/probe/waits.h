/* A traced thread is woken even by a signal that it ignores, such as SIGCHLD. Most system calls
 * then start again by themselves, but epoll_wait and a few others fail with EINTR. Those are made
 * to start again here, and to time out when they would have. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "run/probe/restart.h"
#include "run/target/side_ring.h"

struct thread_wait {
    struct side_ring switches; /* which tell when the wait began */
    bool timed;                /* one is under way again */
    uint64_t deadline_ns;      /* at which the tracer must interrupt it */
    struct restart restart;
};

void wait_watch(struct thread_wait *wait, pid_t tid);
void wait_unwatch(struct thread_wait *wait);

/* `signal` is the one that the thread is to have, or 0. */
void wait_mend(struct thread_wait *wait, pid_t tid, enum wait_stop stop, int signal);

/* Whether the tracer must stop the thread at its system calls. */
bool wait_needs_calls(const struct thread_wait *wait);
