#include "record/held_calls.h"

#include <string.h>

#include "base/vec.h"
#include "support/memory.h"

struct held_thread {
    VEC(struct region_edge) begun;  /* and not handed on; the outermost first */
    VEC(struct region_edge) coming; /* edges run ahead of the samples */
    size_t passed;                  /* of those */
    size_t behind_gate;             /* of the rest */
};

static struct held_thread *find(const struct held_calls *held, uint32_t tid)
{
    const uint64_t *known = map_find(&held->threads, tid);
    return known ? (struct held_thread *)*known : NULL;
}

static void release_before(const struct held_calls *held, struct held_thread *thread,
                           uint64_t time_ns)
{
    size_t count = 0;
    while (count < thread->begun.len && thread->begun.at[count].time_ns < time_ns)
        count++;
    if (!count)
        return;
    held->take(held->context, thread->begun.at, count);
    thread->begun.len -= count;
    memmove(thread->begun.at, thread->begun.at + count,
            thread->begun.len * sizeof *thread->begun.at);
}

/* False if the edge is to be handed on. */
static bool hold(const struct held_calls *held, struct held_thread *thread,
                 const struct region_edge *edge)
{
    thread->behind_gate -= edge->is_behind_gate;
    if (edge->kind == EDGE_GAP) {
        thread->begun.len = 0;
    } else if (!edge->is_behind_gate) {
        release_before(held, thread, UINT64_MAX);
    } else if (edge->kind == EDGE_BEGIN && thread->begun.len < REGION_DEPTH_MAX) {
        VEC_PUSH(&thread->begun, *edge);
        return true;
    } else if (edge->kind == EDGE_END && thread->begun.len) {
        thread->begun.len--;
        return true;
    }
    return false;
}

static void hand_on(const struct held_calls *held, const struct held_thread *thread, size_t from,
                    size_t to)
{
    if (from < to)
        held->take(held->context, thread->coming.at + from, to - from);
}

/* Edges that need no sample to judge them go on too. */
static void pass_until(const struct held_calls *held, struct held_thread *thread, uint64_t time_ns)
{
    size_t from = thread->passed;
    for (; thread->passed < thread->coming.len; thread->passed++) {
        const struct region_edge *edge = &thread->coming.at[thread->passed];
        if (edge->time_ns > time_ns && thread->behind_gate)
            break;
        if (!edge->is_behind_gate && !thread->begun.len)
            continue;
        hand_on(held, thread, from, thread->passed);
        from = thread->passed + hold(held, thread, edge);
    }
    hand_on(held, thread, from, thread->passed);
}

static void drop_passed(struct held_thread *thread)
{
    thread->coming.len -= thread->passed;
    if (thread->passed)
        memmove(thread->coming.at, thread->coming.at + thread->passed,
                thread->coming.len * sizeof *thread->coming.at);
    thread->passed = 0;
}

static void thread_free(struct held_thread *thread)
{
    VEC_FREE(&thread->begun);
    VEC_FREE(&thread->coming);
    free(thread);
}

void held_calls_take(void *held_calls, const struct region_edge *edges, size_t count)
{
    struct held_calls *held = held_calls;
    struct held_thread *thread = find(held, (uint32_t)edges->tid);
    size_t behind_gate = 0;
    for (size_t i = 0; i < count; i++)
        behind_gate += edges[i].is_behind_gate;
    if (!thread && !behind_gate) {
        held->take(held->context, edges, count);
        return;
    }
    thread = thread ?: NEW(struct held_thread);
    *map_at(&held->threads, (uint32_t)edges->tid) = (uintptr_t)thread;
    thread->behind_gate += behind_gate;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&thread->coming, edges[i]);
    pass_until(held, thread, 0);
}

void held_calls_see_thread(struct held_calls *held, uint32_t tid, uint64_t time_ns)
{
    struct held_thread *thread = find(held, tid);
    if (!thread)
        return;
    pass_until(held, thread, time_ns);
    release_before(held, thread, UINT64_MAX);
}

void held_calls_settle(struct held_calls *held, uint64_t seen_ns, uint64_t open_ns)
{
    VEC(uint64_t) idle = {0};
    struct map_slot entry;
    for (size_t at = 0; map_next(&held->threads, &at, &entry);) {
        struct held_thread *thread = (struct held_thread *)entry.value;
        pass_until(held, thread, seen_ns);
        drop_passed(thread);
        if (!thread->coming.len || thread->coming.at->time_ns > open_ns)
            release_before(held, thread, open_ns);
        if (!thread->begun.len && !thread->coming.len) {
            thread_free(thread);
            VEC_PUSH(&idle, entry.key);
        }
    }
    VEC_EACH(tid, &idle)
        map_remove(&held->threads, *tid);
    VEC_FREE(&idle);
}

void held_calls_end_thread(struct held_calls *held, uint32_t tid, uint64_t time_ns)
{
    struct held_thread *thread = find(held, tid);
    if (!thread)
        return;
    pass_until(held, thread, time_ns);
    thread->begun.len = 0;
}

void held_calls_free(struct held_calls *held)
{
    MAP_EACH(struct held_thread, thread, &held->threads)
        thread_free(thread);
    map_free(&held->threads);
}
