/* Uprobes as tracepoints, defined in tracefs for as long as tacho lives.
 *
 * The kernel's uprobe PMU needs no definition, but its events cannot be inherited: the kernel looks
 * for the file's name again in the memory of the task that forks, and fails the fork. */
#pragma once

#include "event/machine.h"
#include "uprobe/site.h"

struct uprobe_definitions;

/* For up to `count` tracepoints. Call it before starting any thread. */
int uprobe_definitions_open(struct uprobe_definitions **out, struct machine *machine, size_t count,
                            struct tacho_error *error);

/* Defines one for all the sites, and gives its "SYSTEM:NAME", which the caller frees. */
int uprobe_definitions_add(struct uprobe_definitions *definitions, const struct probe_sites *sites,
                           char **tracepoint, struct tacho_error *error);

/* Once their events have been closed. */
void uprobe_definitions_close(struct uprobe_definitions *definitions);
