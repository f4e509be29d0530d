/* What one thread of the program keeps about its regions. Only that thread touches it. */
#pragma once

#include "count/bank.h"
#include "region/company.h"
#include "region/memory.h"

/* The wall time, or one event, in a call that is under way. */
struct frame_column {
    struct counted_span begin;
    struct counted_span recursed; /* in calls of the same region below this one */
    uint64_t nested;              /* in all regions directly below */
    uint64_t own_begin; /* raw, and of this thread even if the call is of the whole process */
};

/* A call that is under way. */
struct region_frame {
    uint32_t region;
    uint32_t late_moves; /* the thread's, at the beginning */
    uint64_t gate;       /* at the beginning */
    uint64_t begin_ns;   /* when tracing */
    struct region_record *record;
    bool whole_process, watched;
    bool is_outermost; /* of its region, so that the thread has joined its presence */
    struct region_presence *in_process; /* if it has joined that too */
    struct others_usage others;         /* at the beginning, if it is watched */
    struct frame_column columns[];      /* when counting */
};

/* It lies in a mapping of its own. A forked child finds that zeroed, and the parent does not have
 * to copy its pages afterwards, which would be faults inside its regions. */
struct region_thread {
    bool ready; /* false in a forked child, and while the thread is in an edge */
    struct region_memory memory;
    pid_t pid, tid;
    uint64_t gate;       /* as last seen */
    uint32_t late_moves; /* how often it has found that someone else had moved the gate */

    char *frames;
    size_t frame_size;
    uint32_t depth;
    uint32_t touched_depth; /* frames whose pages are in memory */
    uint32_t too_deep;      /* calls under way beyond the last frame */
    uint32_t inherited;     /* calls that were under way in the parent at the fork */

    /* Counting. Each array has a column for the wall time, then one for each event. */
    uint32_t columns;
    struct bank *bank;                /* NULL without counters */
    bool counts_itself;               /* it has tried to open that bank */
    struct tacho_reading *now;        /* its own counts, and the package's */
    struct tacho_reading *of_process; /* the same with all threads' in place of its own */
    struct counted_span *excused_from;
    struct region_record *scratch;
    struct region_record *whole; /* if regions come first */

    /* Tracing. */
    struct chunk *chunk;
    uint64_t gap_ns; /* since when edges are being lost, or 0 */

    size_t mapping_size;
    uint32_t known_count;        /* entries below whose pages are in memory */
    uint32_t known[REGIONS_MAX]; /* 0 until it has entered a region; when counting, record + 1 */
};

/* NULL until the thread's first edge. */
extern __thread struct region_thread *region_thread __attribute__((tls_model("initial-exec")));

/* For a thread that is not ready. Returns NULL if it cannot be made so, and then sets *idle if no
 * thread ever will be. The thread comes back not ready, as if in an edge. */
struct region_thread *thread_start(bool *idle);

/* The thread that calls exit() runs no destructor of its own, so this runs in its place. */
void thread_before_exit(void);

static inline struct region_frame *frame_at(const struct region_thread *thread, uint32_t depth)
{
    return (struct region_frame *)(thread->frames + depth * thread->frame_size);
}

/* False if the whole call, up to now, lay behind the closed gate. */
static inline bool frame_is_measured(const struct region_thread *thread,
                                     const struct region_frame *frame)
{
    return gate_is_open(frame->gate) || frame->gate != thread->gate;
}

/* From here to thread_leave(), edges of a signal handler are ignored. */
static inline void thread_enter(struct region_thread *thread)
{
    thread->ready = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void thread_leave(struct region_thread *thread)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->ready = true;
}
