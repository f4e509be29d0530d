#include "record/held_calls.h"

#include <string.h>

#include "base/vec.h"
#include "support/memory.h"

struct held_thread {
    VEC(struct region_edge) begun; /* the outermost first */
};

static struct held_thread *find(const struct held_calls *held, pid_t tid)
{
    const uint64_t *known = map_find(&held->threads, (uint32_t)tid);
    return known ? (struct held_thread *)*known : NULL;
}

static size_t count_before(const struct held_thread *thread, uint64_t time_ns)
{
    size_t count = 0;
    while (count < thread->begun.len && thread->begun.at[count].time_ns < time_ns)
        count++;
    return count;
}

static void drop_outermost(struct held_thread *thread, size_t count)
{
    thread->begun.len -= count;
    if (count)
        memmove(thread->begun.at, thread->begun.at + count,
                thread->begun.len * sizeof *thread->begun.at);
}

static void release(const struct held_calls *held, struct held_thread *thread, size_t count)
{
    if (count)
        held->take(held->context, thread->begun.at, count);
    drop_outermost(thread, count);
}

/* False if the edge is to be handed on. */
static bool hold(const struct held_calls *held, struct held_thread *thread,
                 const struct region_edge *edge)
{
    if (edge->kind == EDGE_GAP) {
        thread->begun.len = 0;
    } else if (!edge->is_behind_gate) {
        release(held, thread, thread->begun.len);
    } else if (edge->kind == EDGE_BEGIN && thread->begun.len < REGION_DEPTH_MAX) {
        VEC_PUSH(&thread->begun, *edge);
        return true;
    } else if (edge->kind == EDGE_END && thread->begun.len) {
        thread->begun.len--;
        return true;
    }
    return false;
}

static void forget_if_empty(struct held_calls *held, struct held_thread *thread, uint32_t tid)
{
    if (thread->begun.len)
        return;
    VEC_FREE(&thread->begun);
    free(thread);
    map_remove(&held->threads, tid);
}

void held_calls_take(void *held_calls, const struct region_edge *edges, size_t count)
{
    struct held_calls *held = held_calls;
    struct held_thread *thread = find(held, edges->tid);
    const struct region_edge *from = edges, *end = edges + count;
    for (const struct region_edge *edge = edges; edge < end; edge++) {
        if (!edge->is_behind_gate && !(thread && thread->begun.len))
            continue;
        if (!thread)
            *map_at(&held->threads, (uint32_t)edge->tid) =
                (uintptr_t)(thread = NEW(struct held_thread));
        if (from < edge)
            held->take(held->context, from, (size_t)(edge - from));
        from = edge + hold(held, thread, edge);
    }
    if (from < end)
        held->take(held->context, from, (size_t)(end - from));
    if (thread)
        forget_if_empty(held, thread, (uint32_t)edges->tid);
}

void held_calls_release(struct held_calls *held, uint64_t open_ns)
{
    MAP_EACH(struct held_thread, thread, &held->threads)
        release(held, thread, count_before(thread, open_ns));
}

/* The new program's first edges may have come already. */
void held_calls_end_thread(struct held_calls *held, uint32_t tid, uint64_t time_ns)
{
    struct held_thread *thread = find(held, (pid_t)tid);
    if (!thread)
        return;
    drop_outermost(thread, count_before(thread, time_ns));
    forget_if_empty(held, thread, tid);
}

void held_calls_free(struct held_calls *held)
{
    MAP_EACH(struct held_thread, thread, &held->threads) {
        VEC_FREE(&thread->begun);
        free(thread);
    }
    map_free(&held->threads);
}
