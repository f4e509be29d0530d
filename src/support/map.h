/* A hash table from 64-bit keys to 64-bit values. All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAP_NO_KEY UINT64_MAX

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots;
    size_t mask, len;
    /* MAP_NO_KEY marks a free slot, yet a file may hold it as a key, so it is kept apart. */
    bool has_last_key;
    uint64_t last_key_value;
};

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    __uint128_t product = (__uint128_t)(first ^ 0x2d358dccaa6c78a5) * (second ^ 0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_u64(uint64_t key)
{
    return hash_pair(key, 0);
}

uint64_t hash_bytes(const void *bytes, size_t size);

/* The key's value, or NULL. The pointer holds until the map next changes. */
static inline uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (key == MAP_NO_KEY)
        return map->has_last_key ? (uint64_t *)&map->last_key_value : NULL;
    if (!map->slots)
        return NULL;
    for (size_t i = hash_u64(key) & map->mask;; i = (i + 1) & map->mask) {
        if (map->slots[i].key == key)
            return &map->slots[i].value;
        if (map->slots[i].key == MAP_NO_KEY)
            return NULL;
    }
}

/* The key's value, which starts as 0 if the key is new. */
uint64_t *map_at(struct map *map, uint64_t key);

void map_remove(struct map *map, uint64_t key);

/* Visits the entries in no order: for (size_t at = 0; map_next(map, &at, &entry);) */
bool map_next(const struct map *map, size_t *position, struct map_slot *entry);

/* Visits the values of a map that holds pointers to `type`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type or a declared name cannot be in parentheses */
#define MAP_EACH(type, item, map)                                                 \
    for (size_t item##_at_ = 0, item##_once_ = 1; item##_once_; item##_once_ = 0) \
        for (type * item; (item = map_next_pointer(map, &item##_at_));)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *map_next_pointer(const struct map *map, size_t *position)
{
    struct map_slot entry;
    return map_next(map, position, &entry) ? (void *)entry.value : NULL;
}

/* Empties it, but keeps its room. */
void map_clear(struct map *map);
void map_free(struct map *map);
