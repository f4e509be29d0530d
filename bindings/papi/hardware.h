/* The machine, as PAPI describes it. */
#pragma once

#include "library.h"

#define CPU_FOLDER "/sys/devices/system/cpu"
#define NODE_FOLDER "/sys/devices/system/node"

/* It is read at the first call, which need not follow PAPI_library_init(). */
const PAPI_hw_info_t *hardware(void);
