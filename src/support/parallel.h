/* Independent jobs, spread over the CPUs that this process may use. */
#pragma once

#include <stddef.h>

/* Calls `job` once for each index below `count`, starting in order, and returns when all are done.
 * The calling thread takes part, so it cannot fail. */
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context);

/* On how many this thread may run. */
size_t usable_cpus(void);
