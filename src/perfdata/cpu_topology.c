/* FEATURE_CPU_TOPOLOGY: lists of the CPUs of each socket, and of each core; the u32 core and socket
 * of each CPU; then, since Linux 5.3, lists for each die, and the u32 die of each CPU.
 *
 * FEATURE_NUMA_TOPOLOGY: a u32 count, then for each: u32 node, u64 total and free kB, its CPUs. */
#include "perfdata/cpu_topology.h"

#include <stdio.h>
#include <sys/sysinfo.h>

#include "base/text.h"

/* Writing. */

struct unit_cpus {
    struct topology_unit unit;
    struct cpus cpus;
};

struct units {
    VEC(struct unit_cpus) list;
};

static struct units units_of(struct machine *machine, enum topology_level level)
{
    struct units units = {0};
    CPUS_EACH(cpu, machine_online_cpus(machine)) {
        struct topology_unit unit;
        topology_unit_of(machine, level, cpu, &unit);
        size_t i = 0;
        while (i < units.list.len && topology_compare(&units.list.at[i].unit, &unit))
            i++;
        if (i == units.list.len)
            VEC_PUSH(&units.list, {.unit = unit});
        cpus_add(&units.list.at[i].cpus, cpu);
    }
    return units;
}

static void put_cpus(struct bytes *out, const struct cpus *cpus)
{
    char text[sizeof "8191," * CPUS_MAX / 2];
    cpus_format(cpus, text, sizeof text);
    put_header_string(out, text);
}

static uint64_t node_kb(struct machine *machine, int64_t node, const char *label)
{
    char text[4096] = "";
    machine_read(machine, text, sizeof text, "devices/system/node/node%d/meminfo", (int)node);
    const char *line = strstr(text, label);
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static void put_units(struct bytes *out, struct machine *machine, enum topology_level level)
{
    struct units units = units_of(machine, level);
    put_u32(out, (uint32_t)units.list.len);
    VEC_EACH(each, &units.list) {
        if (level == TOPOLOGY_NODE) {
            put_u32(out, (uint32_t)each->unit.ids[0]);
            put_u64(out, node_kb(machine, each->unit.ids[0], "MemTotal:"));
            put_u64(out, node_kb(machine, each->unit.ids[0], "MemFree:"));
        }
        put_cpus(out, &each->cpus);
    }
    VEC_FREE(&units.list);
}

static uint32_t id_of(struct machine *machine, enum topology_level level, int cpu)
{
    struct topology_unit unit;
    return topology_unit_of(machine, level, cpu, &unit) ? (uint32_t)unit.ids[level] : UINT32_MAX;
}

void features_of_topology(struct features *features, struct machine *machine)
{
    put_units(&features->section[FEATURE_NUMA_TOPOLOGY], machine, TOPOLOGY_NODE);
    if (!topology_count(machine, TOPOLOGY_CORE))
        return;
    struct bytes *out = &features->section[FEATURE_CPU_TOPOLOGY];
    int cpus = get_nprocs_conf();
    put_units(out, machine, TOPOLOGY_SOCKET);
    put_units(out, machine, TOPOLOGY_CORE);
    for (int cpu = 0; cpu < cpus; cpu++) {
        put_u32(out, id_of(machine, TOPOLOGY_CORE, cpu));
        put_u32(out, id_of(machine, TOPOLOGY_SOCKET, cpu));
    }
    put_units(out, machine, TOPOLOGY_DIE);
    for (int cpu = 0; cpu < cpus; cpu++)
        put_u32(out, id_of(machine, TOPOLOGY_DIE, cpu));
}

/* Reading. */

static void skip_lists(struct cursor *c)
{
    for (uint32_t left = take_u32(c); left && !c->overrun; left--)
        take_bytes(c, take_u32(c));
}

/* An id is -1 where there is only one. */
static int64_t id_at(struct cursor *ids, uint64_t index)
{
    struct cursor c = *ids;
    take_array(&c, index, sizeof(uint32_t));
    int32_t id = (int32_t)take_u32(&c);
    ids->overrun |= c.overrun;
    return MAX(id, 0);
}

static bool find_core(const struct header *header, uint64_t cpu, int64_t *ids)
{
    struct cursor counts = header_feature(header, FEATURE_NRCPUS);
    struct cursor c = header_feature(header, FEATURE_CPU_TOPOLOGY);
    skip_lists(&c);
    skip_lists(&c);
    struct cursor pairs = take_cursor(&c, 2 * sizeof(uint32_t) * take_u32(&counts));
    skip_lists(&c);
    ids[TOPOLOGY_CORE] = id_at(&pairs, 2 * cpu);
    ids[TOPOLOGY_SOCKET] = id_at(&pairs, 2 * cpu + 1);
    ids[TOPOLOGY_DIE] = id_at(&c, cpu);
    return !pairs.overrun;
}

static bool find_node(const struct header *header, int cpu, int64_t *node)
{
    struct cursor c = header_feature(header, FEATURE_NUMA_TOPOLOGY);
    for (uint32_t left = take_u32(&c); left && !c.overrun; left--) {
        *node = take_u32(&c);
        take_array(&c, 2, sizeof(uint64_t));
        struct cursor list = take_cursor(&c, take_u32(&c));
        struct cpus cpus;
        if (cpus_parse(&cpus, take_string(&list)) && cpus_has(&cpus, cpu))
            return true;
    }
    return false;
}

bool header_unit_of(const struct header *header, enum topology_level level, int cpu,
                    struct topology_unit *unit)
{
    *unit = (struct topology_unit){0};
    bool found = level == TOPOLOGY_NODE ? find_node(header, cpu, unit->ids)
                                        : find_core(header, (uint64_t)cpu, unit->ids);
    for (size_t finer = level + 1; finer < COUNT_OF(unit->ids); finer++)
        unit->ids[finer] = 0;
    topology_name_unit(unit, level);
    return found;
}
