#include "record/ring_merge.h"

/* Less than this is listed sooner than a helper wakes. */
enum { BYTES_A_JOB = 2 << 20, JOBS_MAX = 32 };

struct listed_ring {
    struct ring *ring;
    VEC(struct ring_entry) entries;
    size_t taken;
    uint64_t listed_until, head, released;
    uint64_t latest;
};

struct next_entry {
    uint64_t time;
    struct listed_ring *in;
};

struct ring_merge {
    const struct sampler *sampler;
    struct crew *crew;
    VEC(struct listed_ring) rings;
    VEC(struct listed_ring *) grown; /* since the last look */
    size_t jobs;
    VEC(struct next_entry) heap; /* the earliest first */
    uint64_t latest;
    bool was_crowded;
};

struct ring_merge *ring_merge_new(const struct sampler *sampler, struct crew *crew)
{
    struct ring_merge *merge = NEW(struct ring_merge);
    *merge = (struct ring_merge){sampler, .crew = crew};
    VEC_EACH(ring, &sampler->rings.list)
        VEC_PUSH(&merge->rings, {.ring = ring});
    return merge;
}

void ring_merge_free(struct ring_merge *merge)
{
    VEC_EACH(listed, &merge->rings)
        VEC_FREE(&listed->entries);
    VEC_FREE(&merge->rings);
    VEC_FREE(&merge->grown);
    VEC_FREE(&merge->heap);
    free(merge);
}

/* Listing. */

static void describe(const struct sampler *sampler, const void *record, struct ring_entry *entry)
{
    entry->type = record_header(record).type;
    if (entry->type != PERF_RECORD_SAMPLE) {
        struct origin origin;
        decode_origin(&sampler->request.tracking.attr, record, &origin);
        entry->time = origin.time;
        return;
    }
    struct sample sample;
    entry->event = (uint32_t)sampler_event_of(sampler, record);
    if (decode_sample(&sampler->request.events.at[entry->event].encoding.attr, record, &sample)) {
        entry->stack_size = (uint16_t)sample.stack_size;
        entry->stack_room = (uint16_t)sample.stack_room;
    }
    entry->time = sample.origin.time;
    entry->tid = sample.origin.tid;
    entry->period = sample.period;
}

static void list_ring(const struct sampler *sampler, struct listed_ring *listed)
{
    struct bytes spare = {0};
    struct ring *ring = listed->ring;
    listed->entries.len -= listed->taken;
    if (listed->entries.len)
        memmove(listed->entries.at, listed->entries.at + listed->taken,
                listed->entries.len * sizeof *listed->entries.at);
    listed->taken = 0;
    for (uint64_t at = listed->listed_until; at != listed->head;) {
        struct ring_entry entry = {ring, at, .size = ring_record_size(ring, at)};
        at += entry.size;
        /* The next is most likely as long, and says at its end how much of its stack is valid. */
        ring_prefetch(ring, at);
        ring_prefetch(ring, at + entry.size - sizeof(uint64_t));
        describe(sampler, ring_record(ring, entry.position, &spare), &entry);
        listed->latest = MAX(listed->latest, entry.time);
        VEC_PUSH(&listed->entries, entry);
    }
    listed->listed_until = listed->head;
    VEC_FREE(&spare);
}

static void list_share(void *context, size_t job)
{
    struct ring_merge *merge = context;
    size_t count = merge->grown.len;
    for (size_t i = job * count / merge->jobs; i < (job + 1) * count / merge->jobs; i++)
        list_ring(merge->sampler, merge->grown.at[i]);
}

/* Merging. */

static bool is_before(struct next_entry a, struct next_entry b)
{
    return a.time < b.time || (a.time == b.time && a.in < b.in);
}

static void sift_down(struct ring_merge *merge, size_t at)
{
    struct next_entry *heap = merge->heap.at, moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->heap.len; at = child) {
        child += child + 1 < merge->heap.len && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

uint64_t ring_merge_look(struct ring_merge *merge)
{
    uint64_t bytes = 0;
    merge->grown.len = 0;
    VEC_EACH(listed, &merge->rings) {
        listed->head = ring_head(listed->ring);
        bytes += listed->head - listed->listed_until;
        if (listed->head != listed->listed_until)
            VEC_PUSH(&merge->grown, listed);
    }
    if (!bytes)
        return merge->latest;
    merge->jobs = MIN(MIN(1 + bytes / BYTES_A_JOB, merge->grown.len), JOBS_MAX);
    crew_run(merge->crew, merge->jobs, list_share, merge);

    merge->heap.len = 0;
    VEC_EACH(listed, &merge->rings) {
        merge->latest = MAX(merge->latest, listed->latest);
        if (listed->taken < listed->entries.len)
            VEC_PUSH(&merge->heap, {listed->entries.at[listed->taken].time, listed});
    }
    for (size_t at = merge->heap.len / 2; at-- > 0;)
        sift_down(merge, at);
    return merge->latest;
}

const struct ring_entry *ring_merge_next(struct ring_merge *merge, uint64_t until)
{
    struct next_entry *first = merge->heap.at;
    if (!merge->heap.len || first->time > until)
        return NULL;
    struct listed_ring *listed = first->in;
    const struct ring_entry *entry = &listed->entries.at[listed->taken++];
    listed->ring->tail = entry->position + entry->size;
    if (listed->taken == listed->entries.len)
        *first = merge->heap.at[--merge->heap.len];
    else
        first->time = entry[1].time;
    sift_down(merge, 0);
    return entry;
}

void ring_merge_release(struct ring_merge *merge)
{
    VEC_EACH(listed, &merge->rings) {
        struct ring *ring = listed->ring;
        if (listed->released == ring->tail)
            continue;
        merge->was_crowded |= ring_head(ring) - listed->released > ring->size / 2;
        ring_release(ring);
        listed->released = ring->tail;
    }
}

bool ring_merge_was_crowded(const struct ring_merge *merge)
{
    return merge->was_crowded;
}
