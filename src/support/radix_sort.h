/* Sorts long arrays by a number, several times as fast as qsort(). */
#pragma once

#include <stddef.h>

/* By the uint64_t at offset `key` of each item. Equal ones keep their order. */
void radix_sort(void *items, size_t count, size_t size, size_t key);
