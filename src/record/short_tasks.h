/* Gives short threads and processes their share of the samples.
 *
 * A new task starts a whole period from its first sample, and what it has run since its last is
 * lost when it ends. So the first event has a twin in its group, which samples several times as
 * often, and is on only while many tasks end young. A young task is then sampled by the twin in
 * place of the event. Of the twin's samples, over all tasks, as many are kept as the event would
 * have taken, and they pass for the event's. For the drain's thread. */
#pragma once

#include "record/request.h"
#include "run/target/gate.h"
#include "support/map.h"

/* All zero does nothing. */
struct short_tasks {
    struct fd_list twins;
    uint64_t period; /* of the twin, by which its samples are known */
    unsigned ratio;  /* of its rate to the event's */
    bool is_on;
    uint32_t twinless; /* tasks in a row that ended without a twin's sample */
    int missed;        /* the recent samples that short tasks are owed, in hundredths */
    struct map young;  /* by tid */
    unsigned left_in_round, kept_in_round;
    uint64_t rounds;
};

/* The attr of an event's twin, or false if it needs none or can have none. */
bool short_tasks_plan(struct short_tasks *tasks, const struct sampled_event *event,
                      uint64_t highest_rate, struct perf_event_attr *twin);

/* Takes any record but a sample. */
void short_tasks_follow(struct short_tasks *tasks, const void *record);

/* Takes a sample of the event or its twin. Gives the period to keep it with, or 0 to drop it. */
uint64_t short_tasks_weigh(struct short_tasks *tasks, uint32_t tid, uint64_t period);

/* How many of the samples that the kernel lost would have been dropped anyway. */
uint64_t short_tasks_lost_in_vain(const struct short_tasks *tasks);

void short_tasks_free(struct short_tasks *tasks);
