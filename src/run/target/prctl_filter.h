/* Hears prctl(PR_TASK_PERF_EVENTS_ENABLE or DISABLE) from every thread and descendant of a
 * command, through a seccomp filter that holds the caller until it is answered. */
#pragma once

#include "run/target/deputy.h"

/* Filters the calling process. Returns the listener's descriptor, or a negative errno.
 * Async-signal-safe. */
int prctl_filter_install(void);

/* A deputy's work. It has tacho move the gate, and lets each call go on into the kernel, where it
 * switches the events that the caller opened. With no listener the calls would fail, so it stays
 * for as long as any process has the filter. */
void prctl_filter_listen(struct deputy *tacho, int listener);

/* Whether no process has it any more. */
bool prctl_filter_is_unused(int listener);
