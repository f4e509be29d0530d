/* A small ring for what the kernel tells on the side: of tasks, their mappings and their counts. */
#pragma once

#include <stdint.h>

#include "event/site.h"

/* All zero is none. */
struct side_ring {
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
};

/* An event that counts nothing, for records to hang on. */
struct perf_event_attr side_event(void);

enum side_ring_kind { SIDE_RING_WAITS, SIDE_RING_OVERWRITES }; /* what it does when it is full */

/* The ring of an event, which keeps that open. It is smaller than `size` if the limit on locked
 * memory asks for that. An event that is inherited can have one only if it is for one CPU. */
int side_ring_map(struct side_ring *ring, int event_fd, size_t size, enum side_ring_kind kind);
void side_ring_unmap(struct side_ring *ring);

/* Positions only grow. */
uint64_t side_ring_head(const struct side_ring *ring);
void side_ring_copy(const struct side_ring *ring, uint64_t position, void *out, size_t size);

/* Copies out as much of the next record before `head` as fits, and frees its room. */
bool side_ring_take(struct side_ring *ring, uint64_t head, void *record, size_t size);
