/* With inherit_stat, the kernel is to tell what a thread has counted as it ends. Some
 * releases, 6.12 among them, accept the flag and never do. */
#pragma once

#include <stdbool.h>

/* Tries it, the first time. */
bool kernel_tells_exit_counts(void);
