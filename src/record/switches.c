#include "record/switches.h"

#include "base/clock.h"
#include "support/memory.h"

/* The kernel writes the two records of a switch a microsecond apart. */
#define TWINS_APART_NS NS_PER_MS

static void set_gate(struct switches *switches, struct gate_move move)
{
    if (switches->is_open != move.opens)
        switches->on_gate(switches->context, move);
    switches->is_open = move.opens;
    if (move.opens)
        switches->seen_open_ns = MAX(switches->seen_open_ns, move.time);
}

static struct thread_switch take_undecided(struct switches *switches, size_t index)
{
    struct thread_switch *at = &switches->undecided.at[index], change = *at;
    memmove(at, at + 1, (--switches->undecided.len - index) * sizeof *at);
    return change;
}

/* When the program closed the gate is not known, so what is in doubt is left out. */
static void decide_closed(struct switches *switches, size_t index)
{
    struct thread_switch change = take_undecided(switches, index);
    if (switches->is_open && change.origin.time > switches->moved_ns) {
        switches->moved_unseen = true;
        set_gate(switches,
                 (struct gate_move){MIN(switches->seen_open_ns, change.origin.time), false});
    }
    switches->on_switch(switches->context, &change);
}

/* The length of the list if it has none. */
static size_t undecided_of(const struct switches *switches, uint32_t tid)
{
    size_t index = 0;
    while (index < switches->undecided.len && switches->undecided.at[index].origin.tid != tid)
        index++;
    return index;
}

static void decide_thread(struct switches *switches, uint32_t tid)
{
    size_t index = undecided_of(switches, tid);
    if (index < switches->undecided.len)
        decide_closed(switches, index);
}

static void decide_until(struct switches *switches, uint64_t time)
{
    while (switches->undecided.len && switches->undecided.at->origin.time + TWINS_APART_NS < time)
        decide_closed(switches, 0);
}

void switches_expect_move(struct switches *switches, struct gate_move move)
{
    pthread_mutex_lock(&switches->lock);
    VEC_PUSH(&switches->moves, move);
    switches->next_move_ns = switches->moves.at->time;
    pthread_mutex_unlock(&switches->lock);
}

static struct gate_move take_move(struct switches *switches)
{
    pthread_mutex_lock(&switches->lock);
    struct gate_move *first = switches->moves.at, move = *first;
    memmove(first, first + 1, --switches->moves.len * sizeof *first);
    switches->next_move_ns = switches->moves.len ? first->time : 0;
    pthread_mutex_unlock(&switches->lock);
    return move;
}

void switches_advance(struct switches *switches, uint64_t time)
{
    while (switches->next_move_ns && switches->next_move_ns <= time) {
        struct gate_move move = take_move(switches);
        decide_until(switches, move.time);
        switches->moved_ns = move.time;
        /* These came while tacho was switching one event after another. */
        while (switches->undecided.len)
            decide_closed(switches, 0);
        set_gate(switches, move);
    }
    decide_until(switches, time);
}

void switches_see_open(struct switches *switches, const struct origin *origin)
{
    decide_thread(switches, origin->tid);
    switches->moved_unseen |= !switches->is_open && !switches->next_move_ns &&
                              origin->time > switches->moved_ns + TWINS_APART_NS;
    set_gate(switches, (struct gate_move){origin->time, true});
}

/* Never 0. */
static uint64_t kind_of(bool is_out, bool is_gated)
{
    return 1U + is_out + 2U * is_gated;
}

void switches_take(struct switches *switches, const struct thread_switch *change, bool is_gated)
{
    uint32_t tid = change->origin.tid;
    uint64_t *awaited = map_at(&switches->awaited, tid);
    bool is_twin = *awaited == kind_of(change->is_out, is_gated), is_told = is_twin;
    *awaited = is_twin ? 0 : kind_of(change->is_out, !is_gated);
    size_t index = undecided_of(switches, tid);
    if (is_twin && index < switches->undecided.len) {
        take_undecided(switches, index);
        is_told = false;
    }
    decide_thread(switches, tid);
    if (is_gated)
        switches_see_open(switches, &change->origin);
    if (is_told)
        return;
    if (is_gated || !switches->is_open)
        switches->on_switch(switches->context, change);
    else
        VEC_PUSH(&switches->undecided, *change);
}

void switches_end_thread(struct switches *switches, uint32_t tid)
{
    decide_thread(switches, tid);
    map_remove(&switches->awaited, tid);
}

void switches_free(struct switches *switches)
{
    map_free(&switches->awaited);
    VEC_FREE(&switches->undecided);
    VEC_FREE(&switches->moves);
}
