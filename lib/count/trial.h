/* Asks the running kernel whether some events can count at the same time. */
#pragma once

#include "event/machine.h"
#include "event/plan.h"

/* Whether an event takes one of a PMU's few counters. Software events and tracepoints do not. */
bool takes_a_counter(const struct event_list *list, const struct planned_event *event);

/* Makes an encoding fit for counting, and for a bank to read. */
void prepare_for_counting(struct encoding *encoding);

/* An event that tells the time on one core type. It has a counter of its own there, and can use any
 * other too. */
struct planned_event core_type_clock(struct pmu *pmu);

bool event_opens_alone(struct machine *machine, const struct planned_event *event);

/* Beside `clocks` of those clocks, on a hybrid CPU. Events that cannot be opened even alone are
 * left out of the answer. */
bool events_run_together(struct machine *machine, const struct event_list *list,
                         const struct planned_event *events, size_t count, unsigned clocks);

/* Runs a group for a moment on each CPU, for which the calling thread moves there and back. */
void group_run_everywhere(struct machine *machine, const struct event_list *list,
                          const struct planned_group *group);
