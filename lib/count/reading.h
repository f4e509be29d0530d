/* The arithmetic of readings. For a difference, see tacho_reading_between(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <tacho/reading.h>

#include "base/macros.h"

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t saturating_subtract(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* count * enabled / running through a 128-bit product, saturated. `running` may not be 0. */
uint64_t scale_count(uint64_t count, uint64_t enabled, uint64_t running);

static inline bool reading_has_value(const struct tacho_reading *reading)
{
    return reading->status == TACHO_COUNTED || reading->status == TACHO_SCALED;
}

/* Sets the value and the status from the raw count and the times. */
static inline void reading_settle(struct tacho_reading *reading)
{
    reading->value = reading->raw;
    reading->status = TACHO_COUNTED;
    if (unlikely(!reading->running_ns)) {
        if (reading->raw)
            reading->flags |= TACHO_READING_NO_TIMES;
        else
            reading->status = TACHO_NOT_COUNTED;
    } else if (unlikely(reading->running_ns < reading->enabled_ns)) {
        reading->value = scale_count(reading->raw, reading->enabled_ns, reading->running_ns);
        reading->status = TACHO_SCALED;
    }
}

/* On a hybrid CPU, the reserved words hold what the first core type has added to the raw count and
 * the times, where that is known. A difference of readings can then be scaled type by type. */
enum { FIRST_TYPE_RAW, FIRST_TYPE_ENABLED, FIRST_TYPE_RUNNING };

static inline void reading_mark_as_first_type(struct tacho_reading *reading)
{
    reading->reserved[FIRST_TYPE_RAW] = reading->raw;
    reading->reserved[FIRST_TYPE_ENABLED] = reading->enabled_ns;
    reading->reserved[FIRST_TYPE_RUNNING] = reading->running_ns;
}

/* The first core type's part, and the rest. */
void reading_split(const struct tacho_reading *reading, struct tacho_reading parts[2]);

/* Adds the reading of another thread, CPU or run to a sum, which starts as all zero. Each part is
 * scaled by its own times. A part that never ran adds nothing; one that waited for a counter in
 * vain is estimated from the others. */
void reading_add(struct tacho_reading *sum, const struct tacho_reading *part);

/* Gives a total back what it missed while pinned counters of its threads took its place: those
 * counted `raw` in `running_ns`. */
void reading_make_up(struct tacho_reading *total, uint64_t raw, uint64_t running_ns);
