/* What the regions of a run have counted, copied out of the shared memory and checked. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <tacho/reading.h>

#include "base/arena.h"
#include "base/note.h"
#include "base/vec.h"

/* One event in one region. The rest is meaningful only if `inclusive` has a value. */
struct region_count {
    struct tacho_reading inclusive;
    uint64_t exclusive;   /* without the regions nested in it */
    uint64_t min, max;    /* of one call; the mean is summed / calls, even with recursion */
    uint64_t summed;      /* over threads: above `inclusive` if several saw the same count rise */
    uint64_t least, most; /* of one thread */
    uint64_t once;        /* raw: see struct region_tally */
};

struct region_result {
    const char *name; /* the program's own bytes: make them printable before showing them */
    uint64_t calls;   /* never 0 */
    pid_t pid, tid;   /* 0 in a sum */
    char comm[16];
    int cpu;                  /* of a thread: at its last edge, or -1 */
    bool moved;               /* from one CPU to another */
    uint64_t threads;         /* that have finished a call */
    bool whole_process;       /* it counts all the threads of the process */
    bool others_ran;          /* it counts one thread, while others of its process were working */
    struct region_count wall; /* nanoseconds for which any thread was inside */
    struct region_count thread_time; /* the sum of each thread's */
    uint64_t process_wall_ns;        /* and of each process's, if they count the package */
    uint64_t doubtful_ns; /* in a sum: so much may have been credited with nobody inside */
    double mean_end_ns;   /* in a sum: when its calls ended, on average, by the time of day */
    struct region_count *counts; /* one for each event of the counter set, in its order */
};

/* All zero is empty. */
struct region_snapshot {
    VEC(struct region_result) regions; /* summed over threads, in the order first entered */
    VEC(struct region_result) threads; /* the same, then by thread */
    VEC(struct region_result) wholes;  /* nameless: all that each thread's counters have counted */
    VEC(struct note) notes; /* mismatched and unclosed regions by name, limits, damage... */
    struct arena arena;
};

struct counter_set;
struct region_memory;

/* `set` is the one that the memory was prepared with. Fails only for want of memory. */
int region_snapshot_take(struct region_snapshot *snapshot, const struct region_memory *memory,
                         const struct counter_set *set);

/* A thread's regions may have kept the counter from `total`. This adds what the thread counted
 * meanwhile: thread `tid`, or all of them for 0. The result is marked as scaled. */
void region_snapshot_make_up(const struct region_snapshot *snapshot, pid_t tid, size_t event,
                             struct tacho_reading *total);

/* `key` must outlast the snapshot. */
void region_snapshot_note(struct region_snapshot *snapshot, enum note_weight weight,
                          const char *key, const char *subject, const char *format, ...)
    PRINTF(5, 6);

void region_snapshot_free(struct region_snapshot *snapshot);
