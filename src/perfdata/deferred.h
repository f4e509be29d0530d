/* Deferred call chains, from `perf record --call-graph fp,defer`. A sample's chain ends in a
 * cookie, and its user frames come in a later record, as the thread leaves the kernel. This holds
 * back all records until those before them are whole, so they stay in order. All zero is empty. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/order.h"

enum { RECORD_CALLCHAIN_DEFERRED = 22, DEFERRED_BYTES_MAX = 256 << 20 };

struct held_record {
    struct timed_record record; /* owns its bytes */
    bool waits;
    uint64_t cookie;
    uint64_t earlier; /* the number of its thread's sample that waits before it, or 0 */
};

struct deferred_chains {
    VEC(struct held_record) held;
    uint64_t dropped;        /* from the front of those, whose numbers count from 1 */
    size_t taken, bytes;     /* how many of them were handed out, and the size of the rest */
    struct map last_waiting; /* numbers, by tid */
    uint64_t unanswered;     /* samples that went out with no user frames */
};

bool attr_defers_chains(const struct perf_event_attr *attr);

void deferred_add(struct deferred_chains *chains, const struct header *header,
                  const struct timed_record *record);

/* The next record, which holds until the next call; NULL if it must wait. None does `at_end`. */
const struct timed_record *deferred_take(struct deferred_chains *chains,
                                         const struct header *header, bool at_end);

void deferred_free(struct deferred_chains *chains);
