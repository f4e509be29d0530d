/* The result of a whole job, as if one tacho had measured it. Counts are summed over the ranks. As
 * those run side by side, a wall time is the longest of theirs. All zero is empty. */
#pragma once

#include "stat/result/result.h"
#include "support/intern.h"

struct job {
    struct result result;
    uint64_t ranks;
    struct interner regions; /* numbered as in the result */
    struct interner shared;  /* a host, a region and an event that belongs to the package */
    VEC(double) most_shared; /* for each, the most that a rank has counted */
};

void job_add(struct job *job, const struct result *rank);

/* Works out the metrics: those that the first rank was asked for, and those that its events allow.
 */
void job_finish(struct job *job);

void job_free(struct job *job);
