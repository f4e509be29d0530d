/* What a recording made with --off-cpu says of its threads' time. See perfdata/extras.h. */
#pragma once

#include "perfdata/header.h"
#include "replay/tasks.h"
#include "stack/walker.h"

#define WALL_TIME_EVENT "wall-time"

/* A recording without waits reads the same in every way. */
enum wait_reading {
    WAITS_AS_RECORDED,
    /* A wait is of the last user function. Wakeups are no samples, and unsampled time is the
     * clock's. */
    WAITS_CHARGED,
    WAITS_IN_WALL_TIME, /* and all of a thread's time is one event, in ns */
};

/* The one that has the event of this name, which may be NULL. */
enum wait_reading wait_reading_for_event(const char *name);

struct waker {
    const char *name; /* a thread's, or one of those below; NULL if unknown */
    uint32_t tid;     /* or NO_ID */
    const struct frame *frames;
    uint32_t depth;
};

#define WAKER_TIMER "[timer]"
#define WAKER_INTERRUPT "[interrupt]"
#define WAKER_NONE "[not woken]"

struct event_role {
    enum sched_state state;
    bool is_stretch; /* its samples end so many ns as their period says */
    bool is_wakeup;
};

/* Of one event by itself: a clock has no state here. */
struct event_role event_role(const struct recorded_event *event);

/* A stretch is dated at its end. Any other sample starts at its own time. */
static inline uint64_t sample_start(struct event_role role, const struct sample *sample)
{
    return sample->origin.time - (role.is_stretch ? MIN(sample->period, sample->origin.time) : 0);
}

/* A whole wait, of which a sample may be only the part in one window. */
struct whole_wait {
    uint64_t began, end;
    struct waker waker;
};

/* The waits that windows have cut, as far as their last parts tell. All zero is empty. */
struct cut_waits {
    struct map by_beginning;
    struct interner waker_names;
};

void cut_waits_add(struct cut_waits *waits, uint32_t tid, struct whole_wait wait);

/* Makes a wait that goes on end as its last part does, if that is known. */
void cut_waits_complete(const struct cut_waits *waits, uint32_t tid, struct whole_wait *wait);

void cut_waits_free(struct cut_waits *waits);

/* All zero is empty. */
struct wait_reader {
    VEC(struct event_role) roles; /* by event */
    bool has_waits, has_wakeups, has_run_queue, has_cpu_time;
    uint32_t clock; /* the first event that stands for time on a CPU, or NO_EVENT */

    struct waker waker; /* of the last wakeup */
    uint64_t woken_at;
    VEC(struct frame) frames;
    struct map causes;     /* by location */
    struct map beginnings; /* of the waits whose later parts are to come */
};

/* Takes in a header that has grown. */
void wait_reader_update(struct wait_reader *reader, const struct header *header);

void wait_reader_take_wakeup(struct wait_reader *reader, const struct sample *sample,
                             const struct chain *chain, const struct interner *locations,
                             const struct named_thread *thread);

/* For the sample of a blocked thread. It holds until the next wakeup. */
struct waker wait_reader_waker(struct wait_reader *reader, const struct sample *sample);

void wait_reader_take_beginning(struct wait_reader *reader, const struct extra_wait_began *wait);

/* For the sample of a wait, which itself starts at `start`. */
uint64_t wait_reader_beginning(struct wait_reader *reader, const struct origin *origin,
                               uint64_t start);

void wait_reader_free(struct wait_reader *reader);
