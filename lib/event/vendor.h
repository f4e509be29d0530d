/* How a catalog of vendor events plugs into the parser, which itself reads no JSON. */
#pragma once

#include "base/error.h"
#include "event/pmu.h"

/* What a name means on one PMU. */
struct definition {
    const char *name;
    const char *terms; /* "event=0x3c,umask=0x1", "config=0x13c" */
    const char *unit;  /* or "" */
    double scale;
    const char *description; /* or "" */
    const char *source;      /* "sysfs", "libpfm4", a file's name... */
};

struct vendor_names {
    /* A NULL `pmu` stands for the core of a machine that exposes no core PMU. */
    int (*definitions)(struct vendor_names *self, struct pmu *pmu,
                       const struct definition **definitions, size_t *count,
                       struct tacho_error *error);

    /* Once asked: what the catalog lacks for this machine, as a sentence; or NULL. */
    const char *gap;
};
