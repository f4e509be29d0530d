#include "region/trace_writer.h"

#include "region/trace.h"

void trace_stop(struct region_thread *thread)
{
    if (thread->chunk)
        PUBLISH(thread->chunk->finished, true);
    thread->chunk = NULL;
}

/* The lowest, so that a run touches no more memory than the reader leaves unread. */
static struct chunk *take_free_chunk(const struct region_memory *memory)
{
    size_t capacity = chunk_capacity(memory);
    for (size_t word = 0; word * 64 < capacity; word++) {
        uint64_t *busy = &memory->header->busy_chunks[word];
        for (uint64_t seen = LOAD(*busy); ~seen;) {
            size_t bit = (size_t)__builtin_ctzll(~seen);
            if (word * 64 + bit >= capacity)
                return NULL;
            seen = __atomic_fetch_or(busy, UINT64_C(1) << bit, __ATOMIC_ACQUIRE);
            if (!(seen >> bit & 1))
                return chunk_at(memory, word * 64 + bit);
        }
    }
    return NULL;
}

static __attribute__((noinline)) struct chunk *next_chunk(struct region_thread *thread,
                                                          uint64_t base_ns)
{
    trace_stop(thread);
    struct chunk *chunk = thread->chunk = take_free_chunk(&thread->memory);
    if (!chunk)
        return NULL;
    STORE(chunk->base_ns, base_ns);
    STORE(chunk->pid, thread->pid);
    STORE(chunk->tid, thread->tid);
    STORE(chunk->used, 0);
    STORE(chunk->finished, false);
    PUBLISH(chunk->sequence,
            __atomic_add_fetch(&thread->memory.header->chunks_taken, 1, __ATOMIC_ACQ_REL));
    return chunk;
}

static inline uint32_t label_of(const struct region_thread *thread,
                                const struct region_frame *frame)
{
    return frame->region | (frame_is_measured(thread, frame) ? 0 : EDGE_BEHIND_GATE);
}

static inline bool write_edge(struct region_thread *thread, enum edge_kind kind, uint32_t label,
                              uint64_t time_ns)
{
    struct chunk *chunk = thread->chunk;
    uint32_t used = chunk ? LOAD(chunk->used) : CHUNK_EDGES;
    if (unlikely(used >= CHUNK_EDGES ||
                 (time_ns - LOAD(chunk->base_ns)) >> (64 - EDGE_TIME_SHIFT))) {
        used = 0;
        chunk = next_chunk(thread, time_ns);
    }
    if (unlikely(!chunk)) {
        thread->gap_ns = thread->gap_ns ? thread->gap_ns : time_ns;
        return false;
    }
    STORE(chunk->edges[used],
          (time_ns - LOAD(chunk->base_ns)) << EDGE_TIME_SHIFT | kind << EDGE_KIND_SHIFT | label);
    PUBLISH(chunk->used, used + 1);
    return true;
}

/* After a gap, writes the beginnings of all open calls again. */
static __attribute__((noinline)) bool catch_up(struct region_thread *thread)
{
    uint64_t gap_ns = thread->gap_ns;
    if (!write_edge(thread, EDGE_GAP, 0, gap_ns))
        return false;
    for (uint32_t depth = 0; depth < thread->depth; depth++) {
        const struct region_frame *frame = frame_at(thread, depth);
        if (!write_edge(thread, EDGE_BEGIN, label_of(thread, frame), MAX(frame->begin_ns, gap_ns)))
            return false;
    }
    thread->gap_ns = 0;
    return true;
}

void trace_begin(struct region_thread *thread, struct region_frame *frame)
{
    frame->begin_ns = clock_now_ns();
    if (unlikely(thread->gap_ns))
        catch_up(thread);
    else
        write_edge(thread, EDGE_BEGIN, label_of(thread, frame), frame->begin_ns);
}

void trace_end(struct region_thread *thread, const struct region_frame *frame)
{
    uint64_t now_ns = clock_now_ns();
    bool begun = likely(!thread->gap_ns) || catch_up(thread);
    if (unlikely(!begun || !write_edge(thread, EDGE_END, label_of(thread, frame), now_ns)) &&
        frame_is_measured(thread, frame))
        __atomic_add_fetch(&thread->memory.header->losses[LOSS_EDGES], begun ? 1 : 2,
                           __ATOMIC_RELAXED);
}
