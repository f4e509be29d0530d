#include "support/topology.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "support/map.h"

/* A kernel without NUMA lists no nodes, and has one. */
static int64_t node_of(struct machine *machine, int cpu)
{
    struct folder_listing entries = machine_list(machine, "devices/system/cpu/cpu%d", cpu);
    int64_t node;
    for (size_t i = 0; i < entries.count; i++)
        if (text_starts_with(entries.names[i], "node") &&
            text_to_i64(entries.names[i] + strlen("node"), &node))
            return node;
    return 0;
}

void topology_name_unit(struct topology_unit *unit, enum topology_level level)
{
    static const char *const labels[] = {"S", "-D", "-C"};
    if (level == TOPOLOGY_NODE)
        snprintf(unit->name, sizeof unit->name, "N%" PRId64, unit->ids[0]);
    for (size_t i = 0, used = 0; i <= level && level <= TOPOLOGY_CORE; i++)
        used += (size_t)snprintf(unit->name + used, sizeof unit->name - used, "%s%" PRId64,
                                 labels[i], unit->ids[i]);
}

bool topology_unit_of(struct machine *machine, enum topology_level level, int cpu,
                      struct topology_unit *unit)
{
    static const char *const files[] = {"physical_package_id", "die_id", "core_id"};
    *unit = (struct topology_unit){0};
    if (level == TOPOLOGY_NODE)
        unit->ids[0] = node_of(machine, cpu);
    for (size_t i = 0; i <= level && level <= TOPOLOGY_CORE; i++) {
        char text[32];
        bool found = machine_read(machine, text, sizeof text,
                                  "devices/system/cpu/cpu%d/topology/%s", cpu, files[i]) == 0 &&
                     text_to_i64(text, &unit->ids[i]);
        if (!found && i != TOPOLOGY_DIE) /* only x86 has dies */
            return false;
        unit->ids[i] = MAX(unit->ids[i], 0); /* -1 where there is only one */
    }
    topology_name_unit(unit, level);
    return true;
}

int topology_compare(const struct topology_unit *a, const struct topology_unit *b)
{
    for (size_t i = 0; i < COUNT_OF(a->ids); i++)
        if (a->ids[i] != b->ids[i])
            return COMPARE(a->ids[i], b->ids[i]);
    return 0;
}

size_t topology_count(struct machine *machine, enum topology_level level)
{
    struct map seen = {0};
    bool known = true;
    CPUS_EACH(cpu, machine_online_cpus(machine)) {
        struct topology_unit unit;
        known &= topology_unit_of(machine, level, cpu, &unit);
        *map_at(&seen, hash_bytes(unit.ids, sizeof unit.ids)) = 1;
    }
    size_t count = known ? seen.len : 0;
    map_free(&seen);
    return count;
}
