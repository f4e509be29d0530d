/* The code of the running kernel and its modules, from /proc/kcore: as it has patched itself. */
#pragma once

#include "symbol/machine_code.h"

/* As binary_code(). */
const char *kernel_code(struct binary *binary, uint64_t start, uint64_t end,
                        struct machine_code *code);
