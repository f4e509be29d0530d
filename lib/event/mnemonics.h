/* Vendor names that libpfm4 lacks: AMD's own mnemonics, for which it has other words, and Intel's
 * fixed counters. These are as in names.h. */
#pragma once

#include "event/names.h"

int mnemonics_find(const struct names *names, const char *name, struct definition *found);
void mnemonics_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                     void *context);
