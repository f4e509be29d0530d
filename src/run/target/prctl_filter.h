/* Hears prctl(PR_TASK_PERF_EVENTS_ENABLE or DISABLE) from every thread and descendant of a
 * command, through a seccomp filter that holds the caller until it is answered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Filters the calling process. Returns the listener's descriptor, or a negative errno.
 * Async-signal-safe. */
int prctl_filter_install(void);

struct prctl_call {
    uint64_t id;
    bool enable;
};

/* False if the caller has gone meanwhile. */
bool prctl_filter_receive(int listener, struct prctl_call *call);

/* Lets the call go on into the kernel, where it switches the events that the caller opened. */
void prctl_filter_release(int listener, const struct prctl_call *call);
