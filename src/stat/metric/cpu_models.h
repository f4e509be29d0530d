/* For tables that choose by CPU. */
#pragma once

#include "event/machine.h"

/* What is left out fits any. */
struct cpu_models {
    enum cpu_vendor vendor;
    unsigned family;
    const char *models; /* in hexadecimal, with ranges */
    const char *pmu;    /* the core type's name */
    const char *event;  /* an event that sysfs must list */
    bool needs_slots;   /* caps/slots must be known */
    unsigned before_stepping;
};

/* Whether this core type is among them. */
bool cpu_models_have(const struct cpu_models *models, struct pmu *pmu);
