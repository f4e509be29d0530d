/* A probe on a function's first instruction, and the kind of trap that each thread gets for it. */
#pragma once

#include "run/probe/locate.h"
#include "run/probe/trap.h"
#include "support/notes.h"

enum role { COUNTS_CALLS, OPENS_GATE, CLOSES_GATE, HEARS_PRCTL };

struct probe {
    const char *function;
    enum role role;
    struct probe_place place;
    bool wanted;           /* a gate's probe is wanted for one call only */
    bool starts_late;      /* a uprobe has let a first instruction run that may matter */
    int uprobe_refused;    /* a negative errno, once it has been */
    size_t threads_set;    /* on which it was */
    size_t threads_left;   /* on which it could not be */
    uint64_t unseen_calls; /* made after the tracer had to let go */
};

/* Leaves the trap unset if the thread has not mapped the function's file. Fails with the
 * breakpoint's errno if neither kind of trap can be had. */
int probe_arm(struct probe *probe, struct trap *trap, pid_t tid);

/* Whether there may be calls that it has not seen. */
bool probe_went_unwatched(const struct probe *probe);

/* Notes on what it fell back to, and on what it missed. */
void probe_explain(const struct probe *probe, struct notes *notes);
