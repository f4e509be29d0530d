/* How large the rings can be, within this recorder's share of the memory. All of it is pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ring_kind { RING_TRACKING, RING_SAMPLES, RING_KINDS };

/* Some CPUs whose rings are alike. */
struct ring_tier {
    uint64_t cpus;
    uint64_t size[RING_KINDS]; /* powers of two, from a page up */
};

/* A rank that is bound to a few CPUs can leave them, so it has rings on all. But it seldom does. */
struct ring_sizes {
    uint64_t page;
    struct ring_tier home, away;
};

struct ring_memory {
    uint64_t physical;
    uint64_t for_user;    /* that all of a user's rings may lock, together */
    uint64_t for_process; /* that each may lock beyond that; UINT64_MAX for any amount */
};

struct ring_sizes ring_sizes_wished(uint64_t sample_size, uint64_t page, int home_cpus,
                                    int away_cpus);

/* With their control pages. */
uint64_t ring_sizes_total(const struct ring_sizes *sizes);

/* Takes the next step down; or returns false, as every ring is one page. */
bool ring_sizes_shrink(struct ring_sizes *sizes);

/* The most that each of so many recorders can take, in whatever order they start. */
uint64_t ring_memory_share(const struct ring_memory *memory, uint64_t recorders);
