/* Count mode, on the program's side: a thread's own counters, and the records that they fill. */
#pragma once

#include "region/thread.h"

void tally_start(struct region_thread *thread);
void tally_stop(struct region_thread *thread);

/* Before its first region of either kind. A thread with only regions of the whole process has no
 * counters of its own, which would take the hardware from the process's. */
void tally_count_thread(struct region_thread *thread);
void tally_count_process(struct region_thread *thread, struct region_record *record);

/* Takes the faults of what the calls of that record share with other threads. */
void tally_touch(const struct region_thread *thread, const struct region_record *record);

/* Hands the counters back, as to the totals when the process exits, until the thread's next edge.
 */
void tally_pause(struct region_thread *thread);

/* Starts or stops the counters to match thread->gate. */
void tally_follow_gate(struct region_thread *thread);

/* A new record's index + 1, or 0 if there is no room. */
uint32_t tally_new_record(struct region_thread *thread, uint32_t region);

void tally_clear(const struct region_thread *thread, struct region_record *record);

/* What the thread does between these two is taken out of the calls that are under way. */
void tally_excuse_from(struct region_thread *thread);
void tally_excuse_to(struct region_thread *thread);

/* Each takes the innermost frame, which thread->depth still includes. */
void tally_begin(struct region_thread *thread, struct region_frame *frame);
void tally_end(struct region_thread *thread, struct region_frame *frame);
void tally_abandon(struct region_thread *thread, struct region_frame *frame);

/* A record that holds what a call under way has counted so far, until the next such call. */
const struct region_record *tally_peek(struct region_thread *thread,
                                       const struct region_frame *frame, bool with_events);
