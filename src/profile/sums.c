#include "profile/sums.h"

enum {
    UNIT = _Alignof(struct sum), /* in which the index counts, from 1 */
    LEAP_MAX = 32 << 20,
    SLOTS_AHEAD = 16,
    SUMS_AHEAD = 8,
    LINES_OF_A_SUM = 3, /* of the cache, typically */
};

/* Returns the hash of the key and the locations. The multiplications do not wait for each other. */
static uint32_t describe(struct sum *sum, const struct sum_key *key, const struct frame *frames,
                         size_t depth)
{
    sum->key = *key;
    sum->key.depth = (uint32_t)depth;
    uint64_t hash = hash_pair(key->event + ((uint64_t)key->timing << 32), key->thread) ^
                    hash_pair(key->cpu + ((uint64_t)key->fields << 32), key->region);
#pragma GCC unroll 2
    for (size_t i = 0; i < depth; i++) {
        uint32_t location = frames[i].location | frames[i].inferred * LOCATION_INFERRED;
        sum->locations[i] = location;
        hash = (hash << 7 | hash >> 57) + location * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (uint32_t)hash_u64(hash + depth);
}

void backlog_add(struct backlog *backlog, const struct sum_key *key, const struct frame *frames,
                 size_t depth, struct summand summand)
{
    struct sum *sample = put_room(&backlog->sums, sum_size(depth));
    sample->weight = (struct weight){1, summand.period};
    sample->records = summand.starts_record;
    VEC_PUSH(&backlog->entries,
             {summand.time, describe(sample, key, frames, depth), (uint32_t)sum_size(depth)});
    if (!backlog->events.len || backlog->events.at[backlog->events.len - 1] != key->event)
        VEC_PUSH(&backlog->events, key->event);
}

void backlog_free(struct backlog *backlog)
{
    VEC_FREE(&backlog->sums);
    VEC_FREE(&backlog->entries);
    VEC_FREE(&backlog->events);
}

static bool are_alike(const struct sum *a, const struct sum *b)
{
    return a->key.depth == b->key.depth &&
           memcmp(&a->key, &b->key, sizeof a->key + a->key.depth * sizeof *a->locations) == 0;
}

static struct sum *sum_in(const struct sums *sums, const struct hash_slot *slot)
{
    return (struct sum *)(sums->all.at + (size_t)(slot->item - 1) * UNIT);
}

/* It grows in few steps, to get huge pages soon. What is not touched costs nothing. */
static void *make_room(struct bytes *all, size_t size)
{
    if (unlikely(all->len + size > all->capacity)) {
        all->capacity = MAX(2 * (all->len + size), MIN(8 * all->capacity, LEAP_MAX));
        if (all->capacity / UNIT >= UINT32_MAX)
            out_of_memory();
        all->at = reallocate(all->at, all->capacity, 1);
    }
    return put_room(all, size);
}

/* Returns the number of the sum. */
static uint32_t add_sample(struct sums *sums, const struct sum *sample, uint32_t hash)
{
    struct hash_slot *slot = hash_index_first(&sums->index, hash);
    for (; slot->item; slot = hash_index_next(&sums->index, slot)) {
        struct sum *sum = sum_in(sums, slot);
        if (are_alike(sum, sample)) {
            weight_add(&sum->weight, sample->weight);
            sum->records += sample->records;
            return sum->number;
        }
    }
    hash_index_fill(&sums->index, slot, hash, (uint32_t)(sums->all.len / UNIT + 1));
    size_t size = sum_size(sample->key.depth);
    struct sum *sum = memcpy(make_room(&sums->all, size), sample, size);
    return sum->number = (uint32_t)sums->count++;
}

static void prefetch_sum(const struct sums *sums, const struct backlog_entry *entry)
{
    const struct hash_slot *slot = hash_index_probe(&sums->index, entry->hash, entry->hash);
    if (slot->item)
        prefetch_lines(sum_in(sums, slot), LINES_OF_A_SUM);
}

/* Later samples' slots, and then their sums, are fetched meanwhile. */
void sums_add(struct sums *sums, struct backlog *backlog)
{
    const uint8_t *next = backlog->sums.at;
    const struct backlog_entry *entries = backlog->entries.at;
    for (size_t i = 0, count = backlog->entries.len; i < count; next += entries[i++].size) {
        const struct sum *sample = (const struct sum *)next;
        uint32_t number = add_sample(sums, sample, entries[i].hash);
        if (sums->keeps_samples)
            VEC_PUSH(&sums->samples, {entries[i].time, sample->weight.period, number});
        if (i + SLOTS_AHEAD < count) {
            hash_index_prefetch(&sums->index, entries[i + SLOTS_AHEAD].hash);
            prefetch_sum(sums, &entries[i + SUMS_AHEAD]);
        }
    }
    backlog->sums.len = backlog->entries.len = backlog->events.len = 0;
}

void sums_clear(struct sums *sums)
{
    hash_index_clear(&sums->index);
    sums->all.len = sums->samples.len = sums->count = 0;
}

void sums_free(struct sums *sums)
{
    hash_index_free(&sums->index);
    VEC_FREE(&sums->all);
    VEC_FREE(&sums->samples);
}
