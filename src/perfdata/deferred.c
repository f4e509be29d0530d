#include "perfdata/deferred.h"

#include "perfdata/encode.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { DEFER_CALLCHAIN_BIT = 38, COOKIE_WORDS = 2, DROPPED_AT_ONCE = 1024 };

/* The flags follow read_format, and older headers have no name for this one. */
bool attr_defers_chains(const struct perf_event_attr *attr)
{
    uint64_t flags;
    memcpy(&flags,
           (const char *)attr + offsetof(struct perf_event_attr, read_format) + sizeof flags,
           sizeof flags);
    return flags >> DEFER_CALLCHAIN_BIT & 1;
}

static const struct perf_event_attr *attr_of(const struct header *header,
                                             const struct timed_record *record)
{
    return &header->events.at[record->event].attr;
}

/* NULL if it has gone out, as then have all before it. */
static struct held_record *held_with_number(struct deferred_chains *chains, uint64_t number)
{
    return number > chains->dropped + chains->taken ? &chains->held.at[number - chains->dropped - 1]
                                                    : NULL;
}

/* Puts the frames, which may be none, in the cookie's place. */
static void complete(struct deferred_chains *chains, const struct header *header,
                     struct held_record *held, struct words frames)
{
    const uint8_t *old = held->record.bytes;
    size_t size = record_header(old).size, word = sizeof(uint64_t);
    struct sample sample;
    decode_sample(attr_of(header, &held->record), old, &sample);
    frames.count = MIN(frames.count, (RECORD_SIZE_MAX - size) / word);
    uint64_t kept = sample.callchain.count - COOKIE_WORDS;

    struct bytes out = {0};
    put_bytes(&out, old, sample.callchain_at);
    put_u64(&out, kept + (frames.count ? 1 + frames.count : 0));
    put_bytes(&out, sample.callchain.bytes, kept * word);
    if (frames.count)
        put_u64(&out, PERF_CONTEXT_USER);
    put_bytes(&out, frames.bytes, frames.count * word);
    put_bytes(&out, old + sample.callchain_end, size - sample.callchain_end);
    record_end(&out, 0);

    chains->bytes += out.len - size;
    chains->unanswered += !frames.count;
    free((void *)old);
    held->record.bytes = out.at;
    held->waits = false;
}

/* A thread's samples with another cookie will never get their frames. */
static void answer(struct deferred_chains *chains, const struct header *header, uint32_t tid,
                   uint64_t cookie, struct words frames)
{
    const uint64_t *last = map_find(&chains->last_waiting, tid);
    for (struct held_record *held = held_with_number(chains, last ? *last : 0); held;
         held = held_with_number(chains, held->earlier))
        complete(chains, header, held, held->cookie == cookie ? frames : (struct words){0});
    map_remove(&chains->last_waiting, tid);
}

static void take_chain(struct deferred_chains *chains, const struct header *header,
                       const struct timed_record *record)
{
    struct origin origin;
    struct cursor body = record_body(record->bytes);
    uint64_t cookie = take_u64(&body), count = take_u64(&body);
    const void *frames = take_array(&body, count, sizeof(uint64_t));
    if (frames && decode_origin(attr_of(header, record), record->bytes, &origin))
        answer(chains, header, origin.tid, cookie, (struct words){frames, count});
}

static void mark_if_waiting(struct deferred_chains *chains, const struct header *header,
                            struct held_record *held)
{
    struct sample sample;
    if (!decode_sample(attr_of(header, &held->record), held->record.bytes, &sample) ||
        sample.callchain.count < COOKIE_WORDS ||
        word_at(sample.callchain, sample.callchain.count - COOKIE_WORDS) != CONTEXT_USER_DEFERRED)
        return;
    uint64_t *last = map_at(&chains->last_waiting, sample.origin.tid);
    held->waits = true;
    held->cookie = word_at(sample.callchain, sample.callchain.count - 1);
    held->earlier = *last;
    *last = chains->dropped + chains->held.len;
}

void deferred_add(struct deferred_chains *chains, const struct header *header,
                  const struct timed_record *record)
{
    struct perf_event_header its = record_header(record->bytes);
    if (its.type == RECORD_CALLCHAIN_DEFERRED) {
        take_chain(chains, header, record);
        return;
    }
    struct task_record task;
    if (its.type == PERF_RECORD_EXIT && decode_task(record->bytes, &task))
        answer(chains, header, task.tid, 0, (struct words){0});
    VEC_PUSH(&chains->held,
             {.record = {record->time, bytes_copy(record->bytes, its.size), record->event}});
    chains->bytes += its.size + sizeof *chains->held.at;
    if (its.type == PERF_RECORD_SAMPLE)
        mark_if_waiting(chains, header, &chains->held.at[chains->held.len - 1]);
}

static void drop_taken(struct deferred_chains *chains)
{
    for (size_t i = 0; i < chains->taken; i++)
        free((void *)chains->held.at[i].record.bytes);
    chains->held.len -= chains->taken;
    memmove(chains->held.at, chains->held.at + chains->taken,
            chains->held.len * sizeof *chains->held.at);
    chains->dropped += chains->taken;
    chains->taken = 0;
}

const struct timed_record *deferred_take(struct deferred_chains *chains,
                                         const struct header *header, bool at_end)
{
    if (chains->taken >= MAX(DROPPED_AT_ONCE, chains->held.len / 4))
        drop_taken(chains);
    if (chains->taken == chains->held.len)
        return NULL;
    struct held_record *next = &chains->held.at[chains->taken];
    if (next->waits && !at_end && chains->bytes < DEFERRED_BYTES_MAX)
        return NULL;
    if (next->waits)
        complete(chains, header, next, (struct words){0});
    chains->taken++;
    chains->bytes -= record_header(next->record.bytes).size + sizeof *next;
    return &next->record;
}

void deferred_free(struct deferred_chains *chains)
{
    VEC_EACH(held, &chains->held)
        free((void *)held->record.bytes);
    VEC_FREE(&chains->held);
    map_free(&chains->last_waiting);
    *chains = (struct deferred_chains){0};
}
