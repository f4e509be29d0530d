/* A traced thread is woken even by a signal that it ignores, such as SIGCHLD. Most system calls
 * then start again by themselves, but epoll_wait and a few others fail with EINTR. Those are made
 * to start again here, and to time out when they would have. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "run/target/side_ring.h"

struct thread_wait {
    struct side_ring switches; /* which tell when the wait began */
    bool timed;                /* one is under way again, so the tracer must stop at system calls */
    uint64_t pc, sp;           /* of its call */
    uint64_t deadline_ns;      /* at which the tracer must interrupt it */
};

void wait_watch(struct thread_wait *wait, pid_t tid);
void wait_unwatch(struct thread_wait *wait);

/* The thread has stopped for a signal or for the tracer, or at either end of a system call. */
enum wait_stop { AT_SIGNAL, AT_CALL_ENTRY, AT_CALL_EXIT };
void wait_mend(struct thread_wait *wait, pid_t tid, enum wait_stop stop);
