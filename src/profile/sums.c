#include "profile/sums.h"

enum {
    UNIT = _Alignof(struct sum), /* in which the index counts, from 1 */
    LEAP_MAX = 32 << 20,
    BATCH = 32,
    LINES_OF_A_SUM = 3, /* of the cache, typically */
};

void backlog_free(struct backlog *backlog)
{
    VEC_FREE(&backlog->sums);
    VEC_FREE(&backlog->entries);
    VEC_FREE(&backlog->events);
}

/* Of the key and the locations, which tell a sum from the others. */
static size_t identity_size(const struct sum *sum)
{
    return sizeof sum->key + sum->key.depth * sizeof *sum->locations;
}

static const void *identity_of(const struct sum *sum)
{
    return (const uint8_t *)sum + offsetof(struct sum, key);
}

static bool are_alike(const struct sum *a, const struct sum *b)
{
    return a->key.depth == b->key.depth &&
           memcmp(identity_of(a), identity_of(b), identity_size(a)) == 0;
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

static const struct sum *sample_of(const struct backlog *backlog, const struct backlog_entry *entry)
{
    return (const struct sum *)(backlog->sums.at + entry->start);
}

/* Fetches all their slots, then all their sums, so that the waits for memory overlap. */
static void add_batch(struct sums *sums, const struct backlog *backlog,
                      const struct backlog_entry *entries, size_t count)
{
    uint32_t hashes[BATCH];
    for (size_t i = 0; i < count; i++) {
        const struct sum *sample = sample_of(backlog, &entries[i]);
        hashes[i] = intern_hash(identity_of(sample), identity_size(sample));
        hash_index_prefetch(&sums->index, hashes[i]);
    }
    for (size_t i = 0; sums->count && i < count; i++) {
        const struct hash_slot *slot = hash_index_probe(&sums->index, hashes[i], hashes[i]);
        if (slot->item)
            prefetch_lines(sum_in(sums, slot), LINES_OF_A_SUM);
    }
    for (size_t i = 0; i < count; i++) {
        const struct sum *sample = sample_of(backlog, &entries[i]);
        uint32_t number = add_sample(sums, sample, hashes[i]);
        if (sums->keeps_samples)
            VEC_PUSH(&sums->samples, {entries[i].time, sample->weight.period, number});
    }
}

void sums_add(struct sums *sums, struct backlog *backlog)
{
    for (size_t done = 0; done < backlog->entries.len; done += BATCH)
        add_batch(sums, backlog, backlog->entries.at + done,
                  MIN(backlog->entries.len - done, BATCH));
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
    sums->count = 0;
}
