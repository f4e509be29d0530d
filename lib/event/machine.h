/* All that tacho knows of a machine: this one, or one saved by `tacho doctor --snapshot`. Each fact
 * is read when first asked for, and lasts until machine_close(). For one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/cpus.h"
#include "base/error.h"
#include "event/cpu.h"
#include "event/pmu.h"

struct machine;

/* `folder` is NULL for this machine. */
int machine_open(struct machine **machine, const char *folder, struct tacho_error *error);
void machine_close(struct machine *machine);

/* This machine, for the library's public calls. Reading sysfs is most of the cost of opening a set,
 * so calls in quick succession pass on what they have read. */
int machine_borrow(struct machine **machine, struct tacho_error *error);
void machine_give_back(struct machine *machine, int outcome);

bool machine_is_live(const struct machine *machine);
const struct cpu_identity *machine_cpu(struct machine *machine);
const struct cpus *machine_online_cpus(struct machine *machine);
bool machine_has_smt(struct machine *machine);

/* The hardware threads of the core that `cpu` belongs to. False if that is not known. */
bool machine_siblings(struct machine *machine, int cpu, struct cpus *siblings);

/* Sorted by name. No core PMU means no hardware counters; more than one, a hybrid CPU. */
struct pmu *const *machine_pmus(struct machine *machine, size_t *count);
struct pmu *const *machine_core_pmus(struct machine *machine, size_t *count);
bool machine_is_hybrid(struct machine *machine);

/* By name in any letter case, or NULL. */
struct pmu *machine_pmu(struct machine *machine, const char *name);

/* A number in /proc/sys/kernel, such as "perf_event_mlock_kb", or `otherwise`. Never cached. */
int64_t machine_sysctl(const struct machine *machine, const char *name, int64_t otherwise);

static inline int machine_paranoid(const struct machine *machine)
{
    return (int)machine_sysctl(machine, "perf_event_paranoid", 2);
}

/* Reads a one-value file, named from /sys: "devices/system/cpu/present". 0 or a negative errno. */
int machine_read(const struct machine *machine, char *value, size_t size, const char *path_format,
                 ...) PRINTF(4, 5);

/* The entries of a folder, in order; none if it cannot be read. */
struct folder_listing {
    const char **names;
    size_t count;
};
struct folder_listing folder_list(struct arena *arena, const char *path);

/* The same for a folder named from /sys. */
struct folder_listing machine_list(struct machine *machine, const char *path_format, ...)
    PRINTF(2, 3);

/* Where tracefs is, or NULL; `*code` then says why not. */
const char *machine_tracefs(struct machine *machine, int *code);

/* What stands for /sys. */
const char *machine_root(const struct machine *machine);

/* Holds the facts read so far. If it is exhausted, some of them are missing. */
struct arena *machine_arena(struct machine *machine);
