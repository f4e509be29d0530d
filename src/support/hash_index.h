/* Finds, by their hash, items that are kept elsewhere. All zero is empty.
 *
 *     struct hash_slot *slot = hash_index_first(index, hash);
 *     while (slot->item && !is_it(slot->item))
 *         slot = hash_index_next(index, slot);
 *     if (!slot->item)
 *         hash_index_fill(index, slot, hash, item);
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct hash_slot {
    uint32_t hash;
    uint32_t item; /* the owner's number for it; 0 in a free slot */
};

struct hash_index {
    struct hash_slot *slots;
    size_t mask, len;
};

void hash_index_grow(struct hash_index *index);

/* The first slot from `at` on that has this hash or is free. The index must have slots. */
static inline struct hash_slot *hash_index_probe(const struct hash_index *index, size_t at,
                                                 uint32_t hash)
{
    struct hash_slot *slot = &index->slots[at & index->mask];
    while (slot->item && slot->hash != hash)
        slot = &index->slots[++at & index->mask];
    return slot;
}

/* Makes room for one more, which may move the slots. */
static inline struct hash_slot *hash_index_first(struct hash_index *index, uint32_t hash)
{
    if (unlikely(index->len >= index->mask / 2))
        hash_index_grow(index);
    return hash_index_probe(index, hash, hash);
}

static inline struct hash_slot *hash_index_next(const struct hash_index *index,
                                                const struct hash_slot *slot)
{
    return hash_index_probe(index, (size_t)(slot - index->slots) + 1, slot->hash);
}

static inline void hash_index_fill(struct hash_index *index, struct hash_slot *slot, uint32_t hash,
                                   uint32_t item)
{
    *slot = (struct hash_slot){hash, item};
    index->len++;
}

static inline void hash_index_prefetch(const struct hash_index *index, uint32_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & index->mask]);
}

/* Empties it, but keeps its room. */
void hash_index_clear(struct hash_index *index);
void hash_index_free(struct hash_index *index);
