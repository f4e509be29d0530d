/* The kernel's ring buffers: two for each CPU, so that a flood of samples cannot crowd out the
 * records that give them their meaning. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/vec.h"
#include "perfdata/decode.h"
#include "record/ring_sizes.h"
#include "support/bytes.h"
#include "support/map.h"

struct ring {
    enum ring_kind kind;
    int cpu;
    int fd; /* readable when the ring is a quarter full */
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    uint64_t size;
    uint64_t tail; /* positions only grow */
    /* By a lookout. Then every sample would wake whoever polls it, so the lookout nudges. */
    atomic_bool is_watched;
};

struct rings {
    VEC(struct ring) list;
    uint64_t sample_size; /* of each RING_SAMPLES at home */
    int nudge_fd;         /* an eventfd that the drain polls too */
    struct map cpu_of_fd;
};

struct rings_wish {
    struct cpus cpus, home; /* see ring_sizes.h */
    uint64_t sample_size;
    uint64_t share; /* of the memory, for all of them */
};

/* Makes them smaller if their share or the limit on locked memory asks for it. Close them even if
 * this fails. */
int rings_open(struct rings *rings, const struct rings_wish *wish, struct tacho_error *error);
void rings_close(struct rings *rings);

/* How many threads it takes to keep up with them, of those that tacho's CPUs can run. */
size_t rings_threads(const struct rings *rings);

/* Sets the fields in which an event must agree with the rings. */
void rings_prepare_attr(struct perf_event_attr *attr);

/* How much stack a sample on a CPU may ask for, of so much that it does at home. */
uint32_t rings_stack_size(const struct rings *rings, int cpu, uint32_t at_home);

/* Sends an event's records to a ring of its CPU. */
int rings_attach(struct rings *rings, enum ring_kind kind, int cpu, int event_fd,
                 struct tacho_error *error);

/* Of an event that was attached; or -1. */
int rings_cpu_of(const struct rings *rings, int event_fd);

/* Has the drain make a pass. */
void rings_nudge(const struct rings *rings);

static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Lets the kernel reuse all before the tail. */
static inline void ring_release(struct ring *ring)
{
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static inline void ring_prefetch(const struct ring *ring, uint64_t position)
{
    __builtin_prefetch(ring->data + (position & (ring->size - 1)));
}

/* A header never wraps. */
static inline uint16_t ring_record_size(const struct ring *ring, uint64_t position)
{
    return record_header(ring->data + (position & (ring->size - 1))).size;
}

/* The record at a position: in place, or if it wraps, in `spare`. */
const void *ring_record(const struct ring *ring, uint64_t position, struct bytes *spare);
