/* prctl switches on the events that its caller opened one by one, leaders first. In recent kernels,
 * each of those steps restarts only the groups led by its own PMU. To the kernel, either clock, the
 * other software events, tracepoints and breakpoints are all different PMUs. So a member unlike its
 * leader would stay off until the next context switch, beside times that say it was on.
 *
 * A group that begins and ends with the same PMU is restarted by its last member. */
#pragma once

#include "event/plan.h"

enum { BRACKET_EVENTS_MAX = 2 };

/* Reorders a group so, and adds a dummy event where none of its own will do. `events` must have
 * room for BRACKET_EVENTS_MAX more. Returns the new count. */
size_t bracket_group(const struct event_list *list, struct planned_event *events, size_t count);
