/* Another process's memory at one moment, for following pointers through it. A system call costs as
 * much as dozens of small copies, so what the last visit needed is fetched in one. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "support/bytes.h"
#include "support/map.h"

/* As process_vm_readv() into one buffer: gives the bytes read, or a negative errno. */
typedef ssize_t memory_gatherer(uint32_t tid, struct iovec to, const struct iovec *from,
                                size_t count);

/* Starts as zeros, but for the first member. */
struct remote_memory {
    memory_gatherer *gather;
    int failure; /* the negative errno of this visit's first failed read, or 0 */

    uint32_t tid;
    size_t spent; /* a visit may read only so much, however the pointers lead */
    struct bytes blocks;
    struct map place_of_block; /* in `blocks`, plus 1 if this visit has used it */
    VEC(uint64_t) used;
    VEC(struct iovec) wanted;
};

/* Forgets all that was read before. */
void remote_visit(struct remote_memory *memory, uint32_t tid);

/* A read that fails yields zeros, as do all after it until `failure` is cleared. */
void remote_read(struct remote_memory *memory, uint64_t address, void *bytes, size_t size);

static inline uint64_t remote_word(struct remote_memory *memory, uint64_t address)
{
    uint64_t word;
    remote_read(memory, address, &word, sizeof word);
    return word;
}

void remote_memory_free(struct remote_memory *memory);
