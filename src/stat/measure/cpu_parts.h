/* The parts of a run on CPUs: each CPU, or each core, die, socket or node. */
#pragma once

#include "run/target/run.h"
#include "stat/measure/measure.h"

/* Puts the sites of each part next to each other, and the parts in order. Fails if a count could
 * not be given to its part. */
int cpu_parts_arrange(const struct measure_options *options, struct run_sites *sites,
                      struct tacho_error *error);

/* The name of the part that has this CPU. The caller frees it. */
char *cpu_parts_name(const struct measure_options *options, int cpu);
