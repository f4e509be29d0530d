/* A PMU, as its folder under /sys/bus/event_source/devices describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/cpus.h"

#define PMU_FOLDER "bus/event_source/devices"

enum { PMU_CONFIGS = 4 }; /* config, config1, config2, config3 */

/* A file of format/: which bits of which config word a term such as "umask" fills. */
struct pmu_field {
    const char *name;
    unsigned word;
    uint64_t bits;
};

/* A file of events/. */
struct pmu_alias {
    const char *name;
    const char *terms; /* "event=0x3c,umask=0x1" */
    const char *unit;  /* or "" */
    double scale;
};

struct pmu {
    struct machine *machine;
    const char *name;
    uint32_t type;
    bool core;               /* the CPU's own counters: cpu, cpu_atom, armv8_pmuv3_0... */
    bool cpu_wide;           /* uncore, RAPL: counts no task, and opens only on `cpus` */
    const struct cpus *cpus; /* NULL for all */

    /* Read on first use: go through the functions below. */
    bool fields_read, aliases_listed;
    struct pmu_field *fields;
    struct pmu_alias *aliases;
    size_t field_count, alias_count;
};

/* NULL if the folder describes no PMU. */
struct pmu *pmu_read(struct machine *machine, const char *name);

/* Whether the PMU is meant by `pattern`: its name, a glob, or the name of its kind, which may lack
 * the "uncore_" before it and the box's number after it. */
bool pmu_matches(const struct pmu *pmu, const char *pattern);

/* The boxes of an uncore unit are named KIND_0, KIND_1... */
int pmu_kind_length(const struct pmu *pmu);
bool pmus_are_alike(const struct pmu *a, const struct pmu *b);

/* Both arrays are sorted by name. */
const struct pmu_field *pmu_fields(struct pmu *pmu, size_t *count);
const struct pmu_alias *pmu_aliases(struct pmu *pmu, size_t *count);

/* By name in any letter case, or NULL. */
const struct pmu_field *pmu_field(struct pmu *pmu, const char *name);
const struct pmu_alias *pmu_alias(struct pmu *pmu, const char *name);

/* A number in caps/, such as "slots" or "max_precise". False if there is none. */
bool pmu_capability(const struct pmu *pmu, const char *name, uint64_t *value);

/* A field's bits need not be adjacent. Setting gives false if the value is too wide. */
bool pmu_field_set(const struct pmu_field *field, uint64_t config[PMU_CONFIGS], uint64_t value);
uint64_t pmu_field_get(const struct pmu_field *field, const uint64_t config[PMU_CONFIGS]);
