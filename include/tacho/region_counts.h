/* What regions have counted, for the program itself to read. It can do so under `tacho stat`, with
 * TACHO_EVENTS or TACHO_OUTPUT set, and after tacho_regions_start(). Otherwise, as under
 * `tacho record`, these calls give -ENODATA.
 *
 * Each takes room for `count` readings, and fills in as many of the run's events as fit, in their
 * order. `info` may be NULL, and `count` may be 0. */
#ifndef TACHO_REGION_COUNTS_H
#define TACHO_REGION_COUNTS_H

#include <stddef.h>
#include <stdint.h>
#include <tacho/api.h>
#include <tacho/counters.h>

/* 1 if regions are being measured in any way, `tacho record` included; otherwise 0. */
TACHO_API int tacho_regions_are_measured(void);

/* Has regions count `events` from now on, in this process and those that it forks. Nothing is
 * written at exit. Gives -EBUSY if regions are being measured already, and changes nothing then.
 * Call it before the first region: a macro that has once found nothing measuring stays idle. */
TACHO_API int tacho_regions_start(const char *events, struct tacho_error *error);

/* The run's events; -ERANGE past the last. `failure` is NULL under a tacho command, which tells
 * the user itself, and `path` is not set. */
TACHO_API int tacho_regions_describe(size_t event, struct tacho_event_info *info);

/* One region on one thread. */
struct tacho_region_info {
    const char *name; /* lasts as long as the process */
    int pid, tid;
    uint64_t calls;   /* that have ended */
    uint64_t wall_ns; /* of the same span as the readings */
    uint32_t open;    /* calls under way */
    uint32_t reserved32;
    uint64_t reserved[4];
};

/* The sum of the calling thread's finished calls, nested regions included. It reads no counter.
 * Gives -ENOENT if the thread has never come to that region. */
TACHO_API int tacho_region_read(const char *name, struct tacho_region_info *info,
                                struct tacho_reading *readings, size_t count);

/* What the calling thread's innermost call of the region has counted so far; -ENOENT if none is
 * under way. */
TACHO_API int tacho_region_peek(const char *name, struct tacho_region_info *info,
                                struct tacho_reading *readings, size_t count);

/* Forgets the calling thread's finished calls, such as those of a warm-up, in the run's result as
 * well. Gives -EBUSY inside the region. */
TACHO_API int tacho_region_reset(const char *name);

/* Like tacho_region_read(), for each pair of a region and a thread in turn, in the order first
 * entered. That includes threads that have ended, and the run's other processes. Start with
 * *cursor at 0; it gives -ERANGE after the last. */
TACHO_API int tacho_regions_next(size_t *cursor, struct tacho_region_info *info,
                                 struct tacho_reading *readings, size_t count);

/* Frees the hardware counters that the calling thread's regions hold, until its next region. What
 * they have counted stays. Gives -EBUSY inside a region. */
TACHO_API int tacho_regions_pause(void);

#endif
