#include "region/trace.h"

#include <stdlib.h>
#include <unistd.h>

#include "region/memory.h"

static int compare_tickets(const void *a, const void *b)
{
    return COMPARE(((const struct trace_ticket *)a)->sequence,
                   ((const struct trace_ticket *)b)->sequence);
}

/* A chunk taken during the search is left for next time: the search might have missed the one that
 * its thread took just before. */
static size_t queue_chunks(struct trace_reader *reader, const struct region_memory *memory)
{
    uint64_t newest = ACQUIRE(memory->header->chunks_taken);
    size_t count = 0, capacity = chunk_capacity(memory);
    for (size_t word = 0; word * 64 < capacity; word++)
        for (uint64_t busy = ACQUIRE(memory->header->busy_chunks[word]); busy; busy &= busy - 1) {
            size_t chunk = word * 64 + (size_t)__builtin_ctzll(busy);
            uint64_t sequence = chunk < capacity ? ACQUIRE(chunk_at(memory, chunk)->sequence) : 0;
            if (sequence && sequence <= newest)
                reader->queue[count++] = (struct trace_ticket){sequence, chunk};
        }
    qsort(reader->queue, count, sizeof *reader->queue, compare_tickets);
    return count;
}

static size_t decode(const struct chunk *chunk, size_t from, size_t to, struct region_edge *edges)
{
    uint64_t base_ns = LOAD(chunk->base_ns);
    pid_t pid = LOAD(chunk->pid), tid = LOAD(chunk->tid);
    size_t count = 0;
    for (size_t i = from; i < to; i++) {
        uint64_t word = LOAD(chunk->edges[i]);
        struct region_edge edge = {.time_ns = base_ns + (word >> EDGE_TIME_SHIFT),
                                   .pid = pid,
                                   .tid = tid,
                                   .region = word % (1 << EDGE_KIND_SHIFT),
                                   .kind = word >> EDGE_KIND_SHIFT & 3,
                                   .is_behind_gate = word & EDGE_BEHIND_GATE};
        if (edge.region < REGIONS_MAX && edge.kind <= EDGE_GAP)
            edges[count++] = edge;
    }
    return count;
}

static void release(const struct region_memory *memory, size_t index)
{
    STORE(chunk_at(memory, index)->sequence, 0);
    __atomic_fetch_and(&memory->header->busy_chunks[index / 64], ~(UINT64_C(1) << index % 64),
                       __ATOMIC_RELEASE);
}

/* A process that is killed, or calls _exit(), never gives up its chunks. */
static bool is_orphaned(const struct chunk *chunk)
{
    return getpgid(LOAD(chunk->pid)) < 0 && errno == ESRCH;
}

void trace_drain(struct trace_reader *reader, const struct region_memory *memory,
                 void (*take)(void *context, const struct region_edge *edges, size_t count),
                 void *context)
{
    struct region_edge edges[CHUNK_EDGES];
    size_t queued = queue_chunks(reader, memory);
    bool crowded = queued > chunk_capacity(memory) / 2;
    for (size_t i = 0; i < queued; i++) {
        size_t index = reader->queue[i].chunk;
        const struct chunk *chunk = chunk_at(memory, index);
        bool finished = ACQUIRE(chunk->finished) || (crowded && is_orphaned(chunk));
        uint32_t used = ACQUIRE(chunk->used);
        used = MIN(used, CHUNK_EDGES);
        size_t count = decode(chunk, reader->drained[index], used, edges);
        if (count)
            take(context, edges, count);
        reader->drained[index] = finished ? 0 : (uint16_t)MAX(used, reader->drained[index]);
        if (finished)
            release(memory, index);
    }
}
