/* What Linux's Pentium 4 driver accepts and then gets wrong, and the ways around it. */
#pragma once

#include "base/error.h"
#include "event/plan.h"

/* Since Linux 6.1 the driver ends up loading a counter with the period that it had last time, and
 * the count is off by the difference: often by about 2^39. A period this long is always cut to the
 * same maximum, so events that only count are given it, on counters that have had it before. */
#define NETBURST_ENDLESS_PERIOD (UINT64_C(1) << 62)

/* Whether a count is beyond what the CPU can do in the time, so that this fault has spoiled it. */
static inline bool netburst_count_is_spoiled(uint64_t count, uint64_t running_ns)
{
    enum { MOST_A_NANOSECOND = 64 };
    return count >> 37 && count / MOST_A_NANOSECOND > running_ns;
}

/* Whether the event would open, and then not do what it says. False on any other PMU. */
bool netburst_objects(const struct encoding *encoding, struct tacho_error *why);

/* Whether the event would count in every mode, whatever it asks for. */
bool netburst_ignores_modes(const struct encoding *encoding);

/* Whether two of these events need one register, on either hyperthread. */
bool netburst_events_clash(const struct planned_event *events, size_t count);

/* The driver gives an event its old counter back without looking whether that, or its ESCR, has
 * been taken since. So groups that do not all fit at once must be `exclusive`, which makes the core
 * of perf take them in turns. */
bool netburst_groups_clash(const struct plan *plan);
