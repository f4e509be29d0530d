#include "base/vec.h"

#include "base/macros.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t larger = MAX(wanted, *capacity ? *capacity * 2 : 4);
    void *grown = reallocarray(items, larger, item_size);
    if (grown)
        *capacity = larger;
    return grown;
}
