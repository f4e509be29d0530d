/* Tells the regions in which ranks wait for each other from those in which they work. The rank that
 * spends longest in the first kind is the fastest, so the longest time alone would blame it. All
 * zero is empty. */
#pragma once

#include "stat/result/result.h"
#include "support/intern.h"

/* One rank in one region. */
struct rank_time {
    size_t place; /* of the rank, in the order added */
    double ns, calls;
    double mean_call_ns, mean_end_ns;
};

struct timed_region {
    VEC(struct rank_time) times; /* of the ranks that entered it */
    bool is_wait;
    double mean, variance, min, max; /* over all ranks */
};

struct waits {
    struct interner names;
    VEC(struct timed_region) regions; /* likewise numbered, in the order first entered */
    size_t ranks;
};

/* Who holds up the job. */
struct holdup {
    size_t place;     /* of the rank */
    const char *wait; /* where the others wait longest for it; NULL if there is no holdup */
    double waited_ns; /* by a rank, on average, beyond what this one did */
    const char *work; /* where it lost the time; NULL if that lies in no region */
    double own_ns;    /* its time there, or else in the wait */
};

void waits_add(struct waits *waits, const struct result *rank);

/* Also marks the regions that are waits. */
struct holdup waits_find_holdup(struct waits *waits);

bool waits_include(const struct waits *waits, const char *region);

void waits_free(struct waits *waits);
