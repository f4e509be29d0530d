/* The names that belong to a PMU. The first to know a name wins: sysfs, the vendor's catalog,
 * tacho's own tables, libpfm4. */
#pragma once

#include "event/machine.h"
#include "event/vendor.h"

struct names {
    struct machine *machine;
    struct vendor_names *vendor; /* or NULL */
    struct arena *arena;         /* for definitions that are made on demand */
};

enum name_sources {
    NAMES_SYSFS = 1 << 0,
    NAMES_CATALOG = 1 << 1,
    NAMES_BUILT_IN = 1 << 2,
    NAMES_ALL = NAMES_SYSFS | NAMES_CATALOG | NAMES_BUILT_IN,
};

/* In any letter case, and with libpfm4's EVENT:MASK for the vendors' EVENT.MASK. */
bool names_equal(const char *known, const char *typed);

/* In these, a NULL `pmu` stands for the core of a machine that exposes no core PMU. */

/* Returns 1 if the name is known, 0 if not, or a negative errno: -EINVAL for a known event with a
 * bad mask or option. */
int names_find(const struct names *names, enum name_sources sources, struct pmu *pmu,
               const char *name, struct definition *found, struct tacho_error *error);

typedef void definition_visitor(void *context, struct pmu *pmu,
                                const struct definition *definition);

/* Visits every name of a PMU, in the order of their sources; one name may come from several. */
int names_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                void *context, struct tacho_error *error);

/* The same for every PMU of the machine. */
int names_visit_all(const struct names *names, definition_visitor *visit, void *context,
                    struct tacho_error *error);
