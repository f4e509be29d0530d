/* From a list of events to the groups that a counter set opens on this machine. */
#pragma once

#include "event/plan.h"

struct arrangement {
    struct plan plan;
    uint32_t crowded; /* a bit for each core PMU whose groups must take turns */
    uint32_t clocked; /* and for each that gets a clock, to scale within its core type */
};

struct arrangement_needs {
    bool roams;     /* a task is counted, which may run on any core type */
    bool in_passes; /* groups that compete are counted in different runs */
};

bool arrangement_is_crowded(const struct arrangement *arrangement, struct machine *machine,
                            const struct pmu *pmu);

/* Free its plan, even on failure. */
int arrangement_make(struct arrangement *arrangement, const struct event_list *list,
                     struct machine *machine, struct arrangement_needs needs,
                     struct tacho_error *error);
