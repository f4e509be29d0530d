/* Measuring without the tool: TACHO_EVENTS says what, and TACHO_OUTPUT where the JSON goes. */
#pragma once

#include "region/memory.h"

/* NULL unless one of them is set. The result is written when this process exits. */
const struct region_memory *standalone_start(void);

/* At the program's own request. It has no totals, and writes no result. */
int standalone_start_unsaved(const struct region_memory **memory, const char *events,
                             struct tacho_error *error);

/* Why that event cannot be counted, or NULL. */
const struct tacho_error *standalone_failure(size_t event);

int standalone_switch(bool open);
