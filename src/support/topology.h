/* Which core, die, socket and NUMA node each CPU belongs to. */
#pragma once

#include "event/machine.h"

enum topology_level { TOPOLOGY_SOCKET, TOPOLOGY_DIE, TOPOLOGY_CORE, TOPOLOGY_NODE };

struct topology_unit {
    int64_t ids[TOPOLOGY_CORE + 1]; /* from the socket down, or just the node's; then zeros */
    char name[72];                  /* as in perf: "S0", "S0-D0", "S0-D0-C3", "N1" */
};

/* False if the machine does not tell. */
bool topology_unit_of(struct machine *machine, enum topology_level level, int cpu,
                      struct topology_unit *unit);

/* By its ids. */
void topology_name_unit(struct topology_unit *unit, enum topology_level level);

int topology_compare(const struct topology_unit *a, const struct topology_unit *b);

/* How many units have a CPU online; 0 if that is not known. */
size_t topology_count(struct machine *machine, enum topology_level level);
