/* How long threads have waited on the run queue: from the samples of --off-cpu, or from the
 * scheduler's tracepoints, as `perf sched record` takes them. */
#pragma once

#include "replay/replay.h"

enum { LONGEST_DELAYS = 10 };

struct delay {
    uint64_t start, length;
    uint32_t cpu; /* on which it ended */
};

struct thread_latency {
    char *comm;        /* its last */
    uint32_t pid, tid; /* the first may be NO_ID */
    uint64_t count, total_ns;
    struct delay longest[LONGEST_DELAYS]; /* the longest first; as many as `count` */
};

struct latencies {
    VEC(struct thread_latency) threads; /* by their longest delays */
    bool is_dated;
    uint64_t day_offset; /* see time_of_day_offset() */
};

/* The replay's filter may ask only for times. This one chooses threads, CPUs and lengths. Free
 * them even if it fails. */
int latencies_read(struct latencies *latencies, struct replay *replay, const struct filter *filter,
                   struct tacho_error *error);

void latencies_free(struct latencies *latencies);
