/* Gives each distinct string, or run of bytes, a small number: 0, 1, 2... All zero is empty. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/vec.h"
#include "support/hash_index.h"
#include "support/map.h"

#define NOT_INTERNED UINT32_MAX

struct interned {
    const void *bytes; /* aligned to 8, followed by a NUL, and never moved */
    size_t size;
};

struct interner {
    VEC(struct interned) items;
    struct hash_index ids; /* each plus 1 */
    VEC(char *) blocks;
    char *room;
    size_t room_left;
};

uint32_t intern_bytes(struct interner *interner, const void *bytes, size_t size);
/* The same in two steps. */
uint32_t intern_hash(const void *bytes, size_t size);
uint32_t intern_hashed(struct interner *interner, const void *bytes, size_t size, uint32_t hash);
uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size);

/* Numbers an item that no lookup will find, for an owner that knows which are new. */
uint32_t interner_append(struct interner *interner, const void *bytes, size_t size);

/* Gives `mirror` the items that it lacks, for another thread to look at by their numbers. */
void interner_mirror(struct interner *mirror, const struct interner *interner);

/* Starts again from 0, in memory that is still warm. */
void interner_clear(struct interner *interner);
void interner_free(struct interner *interner);

static inline uint32_t intern(struct interner *interner, const char *text)
{
    return intern_bytes(interner, text, strlen(text));
}

static inline const char *interned_text(const struct interner *interner, uint32_t id)
{
    return interner->items.at[id].bytes;
}
