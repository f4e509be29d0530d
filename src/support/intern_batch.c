#include "support/intern_batch.h"

enum { PREFETCHED_BYTES = 3 * CACHE_LINE };

/* Walks the way that each lookup will most likely go, one step at a time for them all. */
static void prefetch(const struct interner *interner, const uint32_t *hashes, size_t count)
{
    const struct hash_index *ids = &interner->ids;
    const struct interned *found[INTERN_BATCH];
    size_t found_count = 0;
    for (size_t i = 0; i < count; i++)
        hash_index_prefetch(ids, hashes[i]);
    for (size_t i = 0; ids->len && i < count; i++) {
        uint32_t item = hash_index_probe(ids, hashes[i], hashes[i])->item;
        if (item)
            __builtin_prefetch(found[found_count++] = &interner->items.at[item - 1]);
    }
    for (size_t i = 0; i < found_count; i++)
        for (size_t at = 0; at < MIN(found[i]->size + CACHE_LINE - 1, PREFETCHED_BYTES);
             at += CACHE_LINE)
            __builtin_prefetch((const char *)found[i]->bytes + MIN(at, found[i]->size));
}

size_t intern_batch_run(struct intern_batch *batch, struct interner *interner,
                        uint32_t ids[INTERN_BATCH])
{
    size_t count = batch->count;
    uint32_t hashes[INTERN_BATCH];
    for (size_t i = 0, start = 0; i < count; start = batch->ends[i++])
        hashes[i] = intern_hash(batch->bytes.at + start, batch->ends[i] - start);
    prefetch(interner, hashes, count);
    for (size_t i = 0, start = 0; i < count; start = batch->ends[i++])
        ids[i] =
            intern_hashed(interner, batch->bytes.at + start, batch->ends[i] - start, hashes[i]);
    batch->count = batch->bytes.len = 0;
    return count;
}
