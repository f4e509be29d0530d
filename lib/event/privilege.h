/* What an event needs of its user, and what this process has. */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "event/machine.h"

/* The highest kernel.perf_event_paranoid at which anyone may measure... */
enum { PARANOID_CPUS = 0, PARANOID_KERNEL = 1, PARANOID_OWN_TASKS = 2 };

struct need {
    int paranoid;
    const char *why; /* "it counts whole CPUs"; NULL at PARANOID_OWN_TASKS */
};

/* Kernel mode is not a need where event_open() would do without it. */
struct need encoding_need(struct machine *machine, const struct encoding *encoding);

/* Whether it still means something in user mode alone, and the user has left that open. */
bool encoding_may_drop_kernel(const struct encoding *encoding);

struct privileges {
    bool perfmon, sys_admin; /* effective capabilities */
    bool user_namespace;     /* in which they do not count */
    bool seccomp;            /* some filter is installed */
};

struct privileges privileges_of_self(void);

static inline bool privileges_lift_paranoid(struct privileges privileges)
{
    return (privileges.perfmon || privileges.sys_admin) && !privileges.user_namespace;
}

/* Sets the remedy for needing the level `wanted`. */
void privilege_remedy(struct machine *machine, int wanted, struct tacho_error *error);
