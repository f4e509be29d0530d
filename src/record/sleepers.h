/* Threads that are blocked, as /proc shows them. It does not stop or wake them: their system calls
 * go on undisturbed. */
#pragma once

#include "record/stacks.h"

/* Says whether a thread is alive, and if so whether it is asleep, and on which CPU it was last.
 * The kernel's own threads are not alive for this purpose. */
bool thread_look(pid_t tid, bool *is_asleep, uint32_t *cpu);

/* What the scheduler has counted for a thread, which any user may read. */
struct run_delays {
    uint64_t total_ns, turns; /* on the run queue; on a CPU */
};

bool thread_run_delays(uint32_t tid, struct run_delays *delays);

/* Appends a sample with the user stack of a blocked thread. Gives -EAGAIN if it is running or has
 * no such stack, and -EACCES if this user may not look. */
int sleeper_sample(struct stacks *stacks, struct spaces *spaces, const struct perf_event_attr *attr,
                   const struct origin *origin, struct bytes *out);
