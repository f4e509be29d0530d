/* Asks the running kernel whether some events can count at the same time. */
#pragma once

#include "event/machine.h"
#include "event/plan.h"

/* Whether an event takes one of a PMU's few counters. Software events and tracepoints do not. */
bool takes_a_counter(const struct event_list *list, const struct planned_event *event);

/* Makes an encoding fit for counting, and for a bank to read. */
void prepare_for_counting(struct encoding *encoding);

/* Events that cannot be opened even alone are left out of the answer. */
bool events_run_together(struct machine *machine, const struct event_list *list,
                         const struct planned_event *events, size_t count);
