/* Measuring without the tool: TACHO_EVENTS says what, and TACHO_OUTPUT where the JSON goes. */
#pragma once

#include "region/memory.h"

/* NULL unless one of them is set. The result is written when this process exits. */
const struct region_memory *standalone_start(void);

int standalone_switch(bool open);
