/* The calls that one thread has open, from a function's entry to its return.
 *
 * A return probe would replace the return address on the stack, which breaks C++ exceptions and
 * Go's stack copying. So a return is caught by a breakpoint at that address, and told from others
 * that pass there by the stack pointer. A handler of an exception or longjmp often rejoins the
 * caller at that very address, and is told apart too. The program's memory is never written. */
#pragma once

#include "base/vec.h"
#include "run/probe/trap.h"

enum { RETURN_TRAPS = 6 }; /* arm64's usual number of breakpoints; x86-64 has 4 */

enum call_event {
    CALL_ENTERED,
    CALL_RECURSED, /* from another function: the open call may have been left without a trace */
    CALL_RETURNED,
    CALL_ABANDONED,  /* by an exception or longjmp, or the end of the thread */
    CALL_UNFINISHED, /* when the run ended */
    CALL_MISSED,     /* no breakpoint was left for its return; it is never entered */
};

struct open_call {
    size_t function;
    uint64_t return_address, return_sp;
    struct trap *return_trap;
};

struct calls {
    pid_t tid;
    void (*tell)(struct calls *calls, size_t function, enum call_event event);
    VEC(struct open_call) open; /* outermost first; a function at most once */
    struct trap return_traps[RETURN_TRAPS];
};

/* Sets one breakpoint aside, so that other traps cannot take them all. Any address will do. */
int calls_reserve(struct calls *calls, uint64_t address);

/* The thread has hit the first instruction of a function, whose code has this size. */
void calls_enter(struct calls *calls, size_t function, uint64_t size, const struct position *at);

/* The thread has stopped at `now`. */
void calls_check_return(struct calls *calls, const struct position *now);

void calls_end(struct calls *calls, enum call_event how);
