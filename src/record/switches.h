/* Tells of each context switch once, and of each move of the gate, in order of time.
 *
 * The gate can move without tacho's knowing. So two events report each switch, in either order: one
 * behind the gate, and one that is always on. A switch that only the second saw was made with the
 * gate closed. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "perfdata/decode.h"
#include "support/map.h"

struct thread_switch {
    struct origin origin;
    bool is_out, is_preempted;
};

struct gate_move {
    uint64_t time;
    bool opens;
};

/* Start from one with only the first three set. The gate is closed at first. */
struct switches {
    void (*on_switch)(void *context, const struct thread_switch *change);
    void (*on_gate)(void *context, struct gate_move move);
    void *context;

    bool is_open;
    bool moved_unseen;
    uint64_t seen_open_ns, moved_ns;     /* the last sign that it was open; tacho's last move */
    struct map awaited;                  /* by tid: the record that would be its last one's twin */
    VEC(struct thread_switch) undecided; /* ungated ones that await theirs, the oldest first */

    pthread_mutex_t lock;
    VEC(struct gate_move) moves;   /* that the records have not reached */
    _Atomic uint64_t next_move_ns; /* or 0 */
};

/* Any thread may tell of a move that tacho has just made. */
void switches_expect_move(struct switches *switches, struct gate_move move);

/* Call this with the time of every record, before anything else is done with it. */
void switches_advance(struct switches *switches, uint64_t time);

void switches_take(struct switches *switches, const struct thread_switch *change, bool is_gated);

/* A gated event has taken a sample. */
void switches_see_open(struct switches *switches, const struct origin *origin);

/* Before a thread's exit or exec. */
void switches_end_thread(struct switches *switches, uint32_t tid);

void switches_free(struct switches *switches);
