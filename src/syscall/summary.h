/* The counts and times of system calls. Its size does not grow with their number. All zero is
 * empty. */
#pragma once

#include "syscall/calls.h"

struct syscall_totals {
    const char *name;
    uint64_t calls, errors;
    uint64_t timed; /* the times are of so many of the calls */
    uint64_t total_ns, min_ns, max_ns;
    uint64_t untimed_ns, untimed_max_ns; /* what was seen of the others */
    struct map by_error, by_duration;    /* counts */
};

/* Of one thread, or of all. */
struct syscall_account {
    struct named_thread thread;
    VEC(struct syscall_totals) rows;
    struct map row_of_name; /* each plus 1 */
    uint64_t calls, errors, total_ns, untimed_ns;
};

struct syscall_summary {
    bool per_thread;
    struct syscall_account whole;
    VEC(struct syscall_account) threads;
    struct map account_of_tid; /* each plus 1 */
};

/* Like strace, it counts only a call that returned. The names must outlast the summary. */
void syscall_summary_add(struct syscall_summary *summary, const struct syscall *call,
                         const struct named_thread *thread);

/* Puts the threads and their rows in order of time taken. Nothing can be added after that. */
void syscall_summary_finish(struct syscall_summary *summary);

/* The time that this percentage of the timed calls took at most, within 0.2%. */
uint64_t syscall_percentile_ns(const struct syscall_totals *totals, unsigned percent);

/* Each errno with its count, the commonest first. The caller frees them. */
struct map_slot *syscall_errors(const struct syscall_totals *totals);

void syscall_summary_free(struct syscall_summary *summary);
