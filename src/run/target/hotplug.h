/* CPUs that come online during a run. An event on a task can be opened for a CPU that is still
 * offline. One on the CPU itself cannot, and dies for good if the CPU goes offline. */
#pragma once

#include "run/target/target.h"

/* Adds the offline CPUs that are likely to come back. */
void hotplug_add_dormant(struct cpus *cpus);

/* All zero is none. */
struct hotplug_watch {
    VEC(int) sentinels; /* by CPU: an event that is always on, or -1 */
};

/* Both do nothing unless the target is CPUs or cgroups. */
void hotplug_watch(struct hotplug_watch *watch, const struct target *target);
void hotplug_explain(const struct hotplug_watch *watch, const struct target *target,
                     struct notes *notes);

void hotplug_watch_free(struct hotplug_watch *watch);
