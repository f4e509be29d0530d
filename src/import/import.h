/* Reads a profile that is no perf.data, in whichever format its content shows. */
#pragma once

#include "import/imported.h"
#include "perfdata/input.h"

/* Free `imported` even if this fails. */
int import_profile(struct imported *imported, const struct input *input, struct tacho_error *error);
