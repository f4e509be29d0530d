/* A set of CPUs, and the kernel's way of writing one: "0-3,8". All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CPUS_MAX = 8192 }; /* the most that a kernel can be built for */

struct cpus {
    uint64_t bits[CPUS_MAX / 64];
};

/* False unless the whole text is a list of CPUs. */
bool cpus_parse(struct cpus *cpus, const char *text);
void cpus_format(const struct cpus *cpus, char *text, size_t size);

int cpus_count(const struct cpus *cpus);

/* The first CPU from `from` on, or -1. */
int cpus_next(const struct cpus *cpus, int from);

static inline void cpus_add(struct cpus *cpus, int cpu)
{
    cpus->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static inline bool cpus_has(const struct cpus *cpus, int cpu)
{
    return cpu >= 0 && cpu < CPUS_MAX && cpus->bits[cpu / 64] >> cpu % 64 & 1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses */
#define CPUS_EACH(cpu, cpus) \
    for (int cpu = cpus_next(cpus, 0); cpu >= 0; cpu = cpus_next(cpus, cpu + 1))
/* NOLINTEND(bugprone-macro-parentheses) */
