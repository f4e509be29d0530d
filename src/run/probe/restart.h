/* Makes a stopped thread's system call start again after EINTR, unless a handler is to run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum { EPOLL_PWAIT2 = 441 }; /* which older headers lack */

/* The thread has stopped for a signal or for the tracer, or at either end of a system call. */
enum wait_stop { AT_SIGNAL, AT_CALL_ENTRY, AT_CALL_EXIT };

/* The last call of a thread that was restarted. All zero is none. */
struct restart {
    uint64_t pc, sp;
    long number;
    bool is_in_handler, is_leaving_handler; /* arm64: the call has failed by right */
};

struct stopped_call {
    long number;
    uint64_t third, fourth, fifth; /* of its arguments */
    bool is_interrupted, is_the_restarted;
    struct user_regs_struct registers;
};

/* False if the thread has gone. `signal` is the one that it is to have, or 0. */
bool restart_examine(struct restart *restart, pid_t tid, enum wait_stop stop, int signal,
                     struct stopped_call *call);

/* For a call that is interrupted: it starts again, or returns `result`. */
void restart_call(struct restart *restart, pid_t tid, struct stopped_call *call);
void restart_forgo(struct restart *restart, pid_t tid, struct stopped_call *call, long result);

/* At a signal: keeps it from failing a prctl call that waits in tacho's seccomp filter. Where the
 * call cannot start again it succeeds unheard, and its option is returned; otherwise 0. */
int restart_prctl(pid_t tid, int signal);
