/* Which of libpfm4's tables describes a CPU, and where those tables are wrong. */
#pragma once

#include <stdint.h>

#include "event/cpu.h"

/* The table's name, or NULL. libpfm4 can detect only the CPU that it runs on, and only if it is
 * older than the library. `pmu_name` tells the core types of a hybrid CPU apart. */
const char *pfm_table_for(const struct cpu_identity *cpu, const char *pmu_name);

/* For a core that the installed libpfm4 has no table for, that of the same core in another CPU. */
const char *pfm_stand_in(const char *table);

/* Mends what libpfm4 gave for an Intel event, if that is one of its known mistakes. */
void pfm_correct(const char *table, const char *name, uint64_t *config, uint64_t *config1);
