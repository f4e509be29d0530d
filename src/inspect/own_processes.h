/* What a user who may not watch the whole machine can watch. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

struct own_process {
    pid_t pid;
    double cpu_share; /* of one CPU, just now */
    char name[64];
};

struct own_processes {
    VEC(struct own_process) list; /* the busiest first */
};

/* Takes a tenth of a second. tacho itself is left out. */
struct own_processes own_processes_find(void);
