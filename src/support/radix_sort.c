#include "support/radix_sort.h"

#include <string.h>

#include "support/memory.h"

enum { DIGIT_BITS = 9, DIGITS = 1 << DIGIT_BITS };

static uint64_t number_at(const char *at)
{
    uint64_t number;
    memcpy(&number, at, sizeof number);
    return number;
}

static void sort_by_digit(char *to, const char *from, size_t count, size_t size, size_t key,
                          int shift)
{
    const char *end = from + count * size;
    size_t starts[DIGITS + 1] = {0};
    for (const char *item = from; item < end; item += size)
        starts[(number_at(item + key) >> shift) % DIGITS + 1] += size;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (const char *item = from; item < end; item += size) {
        size_t *start = &starts[(number_at(item + key) >> shift) % DIGITS];
        memcpy(to + *start, item, size);
        *start += size;
    }
}

/* Only the bits in which the keys differ cost a pass. */
void radix_sort(void *items, size_t count, size_t size, size_t key)
{
    char *from = items;
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= number_at(from + i * size + key) ^ number_at(from + key);
    if (!differing)
        return;
    char *scratch = reallocate(NULL, count, size), *to = scratch;
    while (differing) {
        int shift = __builtin_ctzll(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        sort_by_digit(to, from, count, size, key, shift);
        char *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * size);
    free(scratch);
}
