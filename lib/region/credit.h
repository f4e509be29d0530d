/* What a thread's edges do so that time, and counts that threads share, are credited once. The wall
 * time is shared by all threads of the run, and the rest by those of a process. */
#pragma once

#include "region/process.h"

static inline bool is_of_package(const struct region_thread *thread, uint32_t column)
{
    return column && thread->memory.package_events >> (column - 1) & 1;
}

/* Of the process's threads, if the call counts anything that they share; otherwise NULL. */
static inline struct region_presence *presence_in_process(const struct region_thread *thread,
                                                          uint32_t region, bool whole_process)
{
    bool shares = whole_process || thread->memory.package_events;
    return unlikely(shares) ? process_presence(thread, region) : NULL;
}

static inline bool is_shared(const struct region_thread *thread, const struct region_frame *frame,
                             uint32_t column)
{
    return frame->whole_process || is_of_package(thread, column);
}

/* These three are for a thread's outermost call of a region. `now` is what the call reads. */
static inline void join_run(struct region_thread *thread, const struct region_frame *frame)
{
    struct region_presence *run = run_presence(&thread->memory, frame->region);
    if (presence_is_empty(run))
        presence_move_mark(run, 0, thread->now[0].raw);
    STORE(frame->record->present_since_ns, thread->now[0].raw);
    presence_join(run);
}

static inline void join_process(struct region_thread *thread, struct region_frame *frame,
                                struct region_presence *process, const struct tacho_reading *now)
{
    bool is_first = presence_is_empty(process);
    for (uint32_t i = 0; is_first && i < thread->columns; i++)
        if (!i || is_shared(thread, frame, i))
            presence_move_mark(process, i, now[i].raw);
    presence_join(process);
    frame->in_process = process;
}

static inline void take_credit(struct region_thread *thread, const struct region_frame *frame,
                               const struct tacho_reading *now)
{
    struct region_record *record = frame->record;
    uint64_t ns = presence_move_mark(run_presence(&thread->memory, frame->region), 0, now->raw);
    STORE(record->tallies[0].once, record->tallies[0].once + ns);
    if (likely(!frame->in_process))
        return;
    ns = presence_move_mark(frame->in_process, 0, now->raw);
    STORE(record->process_wall_ns, record->process_wall_ns + ns);
    for (uint32_t i = 1; i < thread->columns; i++)
        if (is_shared(thread, frame, i))
            STORE(record->tallies[i].once,
                  record->tallies[i].once + presence_move_mark(frame->in_process, i, now[i].raw));
}

static inline void leave_region(struct region_thread *thread, const struct region_frame *frame)
{
    if (!frame->is_outermost)
        return;
    presence_leave(run_presence(&thread->memory, frame->region));
    STORE(frame->record->present_since_ns, 0);
    if (unlikely(frame->in_process))
        presence_leave(frame->in_process);
}
