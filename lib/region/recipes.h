/* Opens, in the program, the counters that the shared memory describes. */
#pragma once

#include "count/bank.h"
#include "region/memory.h"

/* Each opens them stopped, and on failure leaves the bank for the caller to close. */

/* On the calling thread. */
int recipes_open_own(struct bank *bank, const struct region_memory *memory);

/* On a thread of this process, and on the threads that it starts from now on. */
int recipes_open_inherited(struct bank *bank, const struct region_memory *memory, pid_t tid);

/* Those that belong to the package, on their own CPUs. */
int recipes_open_package(struct bank *bank, const struct region_memory *memory);
