#include "support/intern.h"

#include "support/memory.h"

enum { FIRST_BLOCK_SIZE = 16 * 1024, BLOCK_SIZE_MAX = 16 << 20 };

static uint64_t load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Twice as fast as hash_bytes(), whose values choose colours and so must stay. */
uint32_t intern_hash(const void *bytes, size_t size)
{
    enum { WORD = sizeof(uint64_t), STEP = 2 * WORD };
    if (size < STEP)
        return (uint32_t)hash_bytes(bytes, size);
    const char *last = (const char *)bytes + size - STEP;
    uint64_t hash = size;
    for (const char *at = bytes; at < last; at += STEP)
        hash = hash_pair(hash ^ load_word(at), load_word(at + WORD));
    return (uint32_t)hash_u64(hash_pair(hash ^ load_word(last), load_word(last + WORD)));
}

/* From `slot` on, that of these bytes or a free one. */
static inline struct hash_slot *find(const struct interner *interner, struct hash_slot *slot,
                                     const void *bytes, size_t size)
{
    for (; slot->item; slot = hash_index_next(&interner->ids, slot)) {
        const struct interned *item = &interner->items.at[slot->item - 1];
        if (item->size == size && (!size || memcmp(item->bytes, bytes, size) == 0))
            break;
    }
    return slot;
}

static const void *keep(struct interner *interner, const void *bytes, size_t size)
{
    size_t needed = roundup(size + 1, 8);
    if (needed > interner->room_left) {
        size_t last_size =
            interner->blocks.len
                ? (size_t)(interner->room - interner->blocks.at[interner->blocks.len - 1])
                : 0;
        interner->room_left = MAX(needed, MIN(FIRST_BLOCK_SIZE + 2 * last_size, BLOCK_SIZE_MAX));
        interner->room = reallocate(NULL, interner->room_left, 1);
        VEC_PUSH(&interner->blocks, interner->room);
    }
    char *copy = interner->room;
    interner->room += needed;
    interner->room_left -= needed;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size)
{
    if (!interner->ids.len)
        return NOT_INTERNED;
    uint32_t hash = intern_hash(bytes, size);
    uint32_t item = find(interner, hash_index_probe(&interner->ids, hash, hash), bytes, size)->item;
    return item ? item - 1 : NOT_INTERNED;
}

uint32_t interner_append(struct interner *interner, const void *bytes, size_t size)
{
    VEC_PUSH(&interner->items, {keep(interner, bytes, size), size});
    return (uint32_t)interner->items.len - 1;
}

uint32_t intern_bytes(struct interner *interner, const void *bytes, size_t size)
{
    return intern_hashed(interner, bytes, size, intern_hash(bytes, size));
}

uint32_t intern_hashed(struct interner *interner, const void *bytes, size_t size, uint32_t hash)
{
    struct hash_slot *slot = find(interner, hash_index_first(&interner->ids, hash), bytes, size);
    if (!slot->item)
        hash_index_fill(&interner->ids, slot, hash, interner_append(interner, bytes, size) + 1);
    return slot->item - 1;
}

void interner_mirror(struct interner *mirror, const struct interner *interner)
{
    while (mirror->items.len < interner->items.len)
        VEC_PUSH(&mirror->items, interner->items.at[mirror->items.len]);
}

void interner_clear(struct interner *interner)
{
    if (!interner->blocks.len)
        return;
    char *largest = interner->blocks.at[--interner->blocks.len];
    VEC_EACH(block, &interner->blocks)
        free(*block);
    interner->blocks.at[0] = largest;
    interner->blocks.len = 1;
    interner->room_left += (size_t)(interner->room - largest);
    interner->room = largest;
    interner->items.len = 0;
    hash_index_clear(&interner->ids);
}

void interner_free(struct interner *interner)
{
    VEC_EACH(block, &interner->blocks)
        free(*block);
    VEC_FREE(&interner->blocks);
    VEC_FREE(&interner->items);
    hash_index_free(&interner->ids);
    *interner = (struct interner){0};
}
