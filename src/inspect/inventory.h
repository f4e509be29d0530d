/* Every event that has a name on a machine: to list them, and to find the name of a raw code. */
#pragma once

#include "event/event.h"
#include "event/names.h"
#include "support/intern.h"

struct named_event {
    const char *name;        /* on its PMU */
    const char *other_names; /* or "" */
    const char *description; /* or "" */
    const char *unit;
    enum event_kind kind;
    bool encoded; /* false for a tool event, or one that needs a parameter */
    struct encoding encoding;
};

struct inventory {
    struct machine *machine;
    struct vendor_names *vendor;
    VEC(struct named_event) events;

    VEC(struct pmu *) pmus; /* already added */
    struct interner seen;
    struct arena arena;
};

/* Start from (struct inventory){.machine = ..., .vendor = ...}. */
void inventory_add_generic(struct inventory *inventory);
int inventory_add_tracepoints(struct inventory *inventory, struct tacho_error *error);

/* A NULL `pmu` stands for the core of a machine that exposes no core PMU. */
int inventory_add_pmu(struct inventory *inventory, struct pmu *pmu, struct tacho_error *error);
int inventory_add_core(struct inventory *inventory, struct tacho_error *error);

void inventory_free(struct inventory *inventory);
