/* The built-in metrics whose events differ from machine to machine: FLOPS, memory and energy. */
#pragma once

#include "event/machine.h"

enum machine_quantity { OF_ARITHMETIC, OF_MEMORY, OF_ENERGY, OF_POWER };

struct machine_metric {
    const char *name, *group, *unit, *description;
    enum machine_quantity quantity; /* arithmetic is counted for each core type */
    unsigned which;                 /* the precisions, the directions or the RAPL domain */
    unsigned vector_bits;           /* of arithmetic; 0 for all */
    bool optional;                  /* its group does without it where the machine lacks it */
};

extern const struct machine_metric machine_metrics[]; /* ends with an all-zero entry */

/* The caller frees it. NULL, and a reason, if the machine lacks it. `core` is the core type for
 * arithmetic, or NULL if there is none. */
char *machine_metric_formula(const struct machine_metric *metric, struct machine *machine,
                             struct pmu *core, const char **lacks);
