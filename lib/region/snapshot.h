/* What the regions of a run have counted, copied out of the shared memory and checked. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <tacho/reading.h>

#include "base/arena.h"
#include "base/note.h"
#include "base/vec.h"

/* One event in one region. The last three are meaningful only if `inclusive` has a value. */
struct region_count {
    struct tacho_reading inclusive;
    uint64_t exclusive; /* without the regions nested in it */
    uint64_t min, max;  /* of one call; the mean is inclusive.value / calls, even with recursion */
};

struct region_result {
    const char *name; /* the program's own bytes: make them printable before showing them */
    uint64_t calls;   /* never 0 */
    pid_t pid, tid;   /* 0 in a sum */
    char comm[16];
    struct region_count wall;    /* elapsed nanoseconds, summed over threads */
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
