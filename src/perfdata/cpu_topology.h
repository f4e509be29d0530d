/* The sections that say which core, die, socket and NUMA node each CPU of a recording is in. */
#pragma once

#include "perfdata/features.h"
#include "perfdata/header.h"
#include "support/topology.h"

/* After features_of_machine(). Adds nothing that the machine does not tell. */
void features_of_topology(struct features *features, struct machine *machine);

/* The header must have all its features. False if they do not tell. */
bool header_unit_of(const struct header *header, enum topology_level level, int cpu,
                    struct topology_unit *unit);
