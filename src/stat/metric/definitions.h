/* Every metric that has a name in this run: the user's, then the vendor's, then tacho's own. The
 * first of a name hides the others. */
#pragma once

#include "stat/metric/context.h"
#include "stat/metric/machine_metrics.h"
#include "stat/metric/options.h"

enum metric_source { METRIC_OF_USER, METRIC_OF_VENDOR, METRIC_BUILT_IN };

struct metric_definition {
    enum metric_source source;
    char *name;
    const char *formula;
    const char *groups; /* with ; between */
    const char *unit;
    double scale;
    const char *pmu;                         /* the core type that it is for, or "" */
    const struct machine_metric *of_machine; /* or NULL; with one, the formula is owned */
    const char *lacks;                       /* why that has no formula here, or NULL */
};

struct definitions {
    VEC(struct metric_definition) list;
};

/* They point into the options and the catalog. Free them after a failure too. */
int definitions_gather(struct definitions *definitions, const struct metric_options *options,
                       const struct metric_context *context, struct tacho_error *error);
void definitions_free(struct definitions *definitions);

/* What the name means in the formula of `user`; NULL if it is no metric's. */
const struct metric_definition *definitions_find(const struct definitions *definitions,
                                                 const char *name,
                                                 const struct metric_definition *user);

bool definition_is_in_group(const struct metric_definition *definition, const char *group);

/* Fails with -ENOENT, and the nearest name. */
int definitions_fail_unknown(const struct definitions *definitions, const char *name,
                             struct tacho_error *error);
