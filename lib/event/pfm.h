/* Vendor names from libpfm4, which is started when a name first needs it. These are as in names.h.
 */
#pragma once

#include "event/names.h"

int pfm_names_find(const struct names *names, struct pmu *pmu, const char *name,
                   struct definition *found, struct tacho_error *error);
void pfm_names_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                     void *context);
