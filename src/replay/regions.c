#include "replay/regions.h"

#include "support/memory.h"

static struct replayed_thread *find_thread(const struct regions *regions, uint32_t tid)
{
    const uint64_t *number = map_find(&regions->thread_of_tid, tid);
    return number ? &regions->threads.at[*number - 1] : NULL;
}

static void set_path(struct regions *regions, struct replayed_thread *thread, size_t depth)
{
    struct region_call *call = &thread->open.at[depth];
    struct region_path path = {call->name, depth ? call[-1].path : NO_REGION};
    call->path = intern_bytes(&regions->paths, &path, sizeof path);
}

static void resume(struct regions *regions, struct region_call *call)
{
    VEC_EACH(cut, &regions->cut) {
        if (cut->tid != call->tid || cut->name != call->name || cut->start != call->start)
            continue;
        call->is_reentered = cut->is_reentered;
        call->is_resumed = true;
        *cut = regions->cut.at[--regions->cut.len];
        return;
    }
}

static void begin(struct regions *regions, struct replayed_thread *thread,
                  const struct recorded_edge *edge)
{
    if (thread->open.len == REGION_DEPTH_MAX) {
        thread->too_deep++;
        return;
    }
    VEC_EACH(call, &thread->open)
        call->is_reentered |= call->name == edge->region;
    VEC_PUSH(
        &thread->open,
        {.pid = thread->pid, .tid = thread->tid, .name = edge->region, .start = edge->time_ns});
    set_path(regions, thread, thread->open.len - 1);
    if (edge->time_ns <= regions->seam.earlier_end)
        resume(regions, &thread->open.at[thread->open.len - 1]);
}

/* Regions may overlap, so the one that ends need not be the innermost. */
static void end_call(struct regions *regions, struct replayed_thread *thread, size_t depth,
                     uint64_t time)
{
    struct region_call call = thread->open.at[depth];
    call.end = MAX(time, call.start);
    if (regions->on_call && (call.is_resumed || call.end >= seam_news_from(regions->seam)))
        regions->on_call(regions->context, &call);
    for (thread->open.len--; depth < thread->open.len; depth++) {
        thread->open.at[depth] = thread->open.at[depth + 1];
        set_path(regions, thread, depth);
    }
}

static void leave(struct regions *regions, struct replayed_thread *thread,
                  const struct recorded_edge *edge)
{
    if (thread->too_deep) {
        thread->too_deep--;
        return;
    }
    size_t depth = thread->open.len;
    while (depth && thread->open.at[depth - 1].name != edge->region)
        depth--;
    if (depth)
        end_call(regions, thread, depth - 1, edge->time_ns);
}

static void advance(struct regions *regions, struct replayed_thread *thread, uint64_t time)
{
    for (; thread->applied < thread->waiting.len; thread->applied++) {
        const struct recorded_edge *edge = &thread->waiting.at[thread->applied];
        if (edge->time_ns > time)
            break;
        thread->last_edge_ns = edge->time_ns;
        if (edge->kind == RECORDED_BEGIN)
            begin(regions, thread, edge);
        else if (edge->kind == RECORDED_END)
            leave(regions, thread, edge);
        else
            thread->open.len = thread->too_deep = 0;
    }
}

static void drop_applied(struct replayed_thread *thread)
{
    if (thread->applied <= thread->waiting.len / 2)
        return;
    thread->waiting.len -= thread->applied;
    memmove(thread->waiting.at, thread->waiting.at + thread->applied,
            thread->waiting.len * sizeof *thread->waiting.at);
    thread->applied = 0;
}

static void take_edges(struct regions *regions, struct extra_edges *edges, uint64_t now)
{
    if (!find_thread(regions, edges->tid)) {
        VEC_PUSH(&regions->threads, {.tid = edges->tid});
        *map_at(&regions->thread_of_tid, edges->tid) = regions->threads.len;
    }
    struct replayed_thread *thread =
        &regions->threads.at[*map_at(&regions->thread_of_tid, edges->tid) - 1];
    thread->pid = edges->pid;
    advance(regions, thread, now);
    drop_applied(thread);
    for (struct recorded_edge edge; extra_next_edge(edges, &edge);) {
        /* Each process numbers its own regions; from here on they go by name. */
        const uint64_t *name = map_find(&regions->name_of_id, edge.region);
        edge.region = name ? (uint32_t)*name : 0;
        if (name || edge.kind == RECORDED_GAP)
            VEC_PUSH(&thread->waiting, edge);
    }
}

void regions_take(struct regions *regions, struct extra *extra, uint64_t now)
{
    if (extra->kind == EXTRA_REGION)
        *map_at(&regions->name_of_id, extra->region.id) =
            intern(&regions->names, extra->region.name);
    else if (extra->kind == EXTRA_EDGES)
        take_edges(regions, &extra->edges, now);
}

const struct replayed_thread *regions_at(struct regions *regions, uint32_t tid, uint64_t time)
{
    struct replayed_thread *thread = find_thread(regions, tid);
    if (thread)
        advance(regions, thread, time);
    return thread;
}

uint32_t regions_unsampled_path(struct regions *regions, uint32_t parent)
{
    struct region_path path = {intern(&regions->names, UNSAMPLED_NAME), parent};
    return intern_bytes(&regions->paths, &path, sizeof path);
}

uint32_t regions_place_unsampled(struct regions *regions, uint32_t tid, struct extra_span span,
                                 struct replayed_thread *throughout)
{
    struct replayed_thread *thread = find_thread(regions, tid);
    *throughout = (struct replayed_thread){0};
    if (!thread)
        return NO_REGION;
    advance(regions, thread, span.end);
    uint64_t since = thread->unsampled_until_ns ?: span.start;
    thread->unsampled_until_ns = span.end;
    *throughout = *thread;
    while (throughout->open.len && throughout->open.at[throughout->open.len - 1].start > since)
        throughout->open.len--;
    uint32_t path = innermost_region(throughout);
    return thread->last_edge_ns > since ? regions_unsampled_path(regions, path) : path;
}

static void end_calls(struct regions *regions, struct replayed_thread *thread, uint64_t time)
{
    while (regions->tells_unclosed && thread->open.len) {
        thread->open.at[thread->open.len - 1].is_unfinished = true;
        end_call(regions, thread, thread->open.len - 1, time);
    }
    thread->open.len = thread->too_deep = 0;
}

void regions_end_thread(struct regions *regions, uint32_t tid, uint64_t time)
{
    struct replayed_thread *thread = find_thread(regions, tid);
    if (thread) {
        advance(regions, thread, time);
        end_calls(regions, thread, time);
    }
}

void regions_end_window(struct regions *regions, struct window_seam seam)
{
    VEC_EACH(thread, &regions->threads) {
        advance(regions, thread, UINT64_MAX);
        VEC_EACH(call, &thread->open) {
            call->end = MAX(seam.earlier_end, call->start);
            call->is_unfinished = true;
            VEC_PUSH(&regions->cut, *call);
        }
        thread->open.len = thread->too_deep = 0;
    }
    regions->seam = seam;
}

void regions_end_all(struct regions *regions, uint64_t time)
{
    VEC_EACH(thread, &regions->threads) {
        advance(regions, thread, UINT64_MAX);
        end_calls(regions, thread, time);
    }
    while (regions->tells_unclosed && regions->cut.len)
        regions->on_call(regions->context, &regions->cut.at[--regions->cut.len]);
}

void regions_free(struct regions *regions)
{
    VEC_EACH(thread, &regions->threads) {
        VEC_FREE(&thread->open);
        VEC_FREE(&thread->waiting);
    }
    VEC_FREE(&regions->threads);
    VEC_FREE(&regions->cut);
    interner_free(&regions->names);
    interner_free(&regions->paths);
    map_free(&regions->name_of_id);
    map_free(&regions->thread_of_tid);
}
