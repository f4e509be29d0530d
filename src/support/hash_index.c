#include "support/hash_index.h"

#include <string.h>

#include "support/memory.h"

enum { SLOTS_MIN = 16 };

void hash_index_grow(struct hash_index *index)
{
    struct hash_index old = *index;
    size_t count = MAX(2 * (old.mask + 1), SLOTS_MIN);
    index->slots = reallocate(NULL, count, sizeof *index->slots);
    index->mask = count - 1;
    hash_index_clear(index);
    for (size_t i = 0; old.slots && i <= old.mask; i++) {
        if (!old.slots[i].item)
            continue;
        size_t at = old.slots[i].hash;
        while (index->slots[at & index->mask].item)
            at++;
        index->slots[at & index->mask] = old.slots[i];
    }
    index->len = old.len;
    free(old.slots);
}

void hash_index_clear(struct hash_index *index)
{
    if (index->slots)
        memset(index->slots, 0, (index->mask + 1) * sizeof *index->slots);
    index->len = 0;
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}
