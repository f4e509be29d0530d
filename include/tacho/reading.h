/* A count, and how far it can be trusted. */
#ifndef TACHO_READING_H
#define TACHO_READING_H

#include <stdint.h>
#include <tacho/api.h>

enum tacho_status {
    TACHO_NOT_COUNTED = 0, /* the event never got a counter, or was never switched on */
    TACHO_COUNTED = 1,     /* exact */
    TACHO_SCALED = 2,      /* it shared a counter, so the value is an estimate */
    TACHO_UNSUPPORTED = 3, /* this machine cannot count it */
    TACHO_DENIED = 4,      /* this user may not count it */
};

/* In tacho_reading.flags: the kernel gave a count but no times, so it could not be scaled. */
#define TACHO_READING_NO_TIMES 0x1u
/* The user may not measure the kernel, so only user mode was counted. */
#define TACHO_READING_USER_ONLY 0x2u
/* Only some core types of this hybrid CPU have the event, and the times are those spent on them. */
#define TACHO_READING_SOME_CORE_TYPES 0x4u
/* A fault of the kernel has spoiled the count, so there is none. */
#define TACHO_READING_SPOILED 0x8u
/* It belongs to the package, as energy does, and so holds the work of whatever ran there. */
#define TACHO_READING_SHARED 0x10u

struct tacho_reading {
    uint64_t value; /* meaningful only when the status is TACHO_COUNTED or TACHO_SCALED */
    uint64_t raw;   /* before scaling */
    uint64_t enabled_ns;
    uint64_t running_ns;
    enum tacho_status status;
    uint32_t flags;
    uint64_t reserved[3];
};

/* What was counted between two readings of one event. It is scaled by the times of that interval,
 * which subtracting the two values would get wrong. */
TACHO_API struct tacho_reading tacho_reading_between(const struct tacho_reading *before,
                                                     const struct tacho_reading *after);

/* "counted", "scaled", "not-counted", "unsupported" or "denied". */
TACHO_API const char *tacho_status_name(enum tacho_status status);

#endif
