/* Between the samples' clock and the one on the wall, in the zone that TZ names. */
#pragma once

#include "perfdata/header.h"
#include "replay/filter.h"
#include "support/numbers.h"

/* What to add to a sample's time to get nanoseconds since 1970. False if the recording does not
 * say, as perf's do only with -k. */
bool time_of_day_offset(const struct header *header, uint64_t *offset);

/* Says so of a recording. Returns -ENODATA. */
int time_of_day_refuse(const char *recording, struct tacho_error *error);

/* 2026-03-01 14:05:09.250, with so many decimals. */
struct number_text format_date(uint64_t unix_ns, int decimals);

/* Takes 14:05, 14:05:09.25 or 2026-03-01 14:05:09, and then perhaps a zone: Z, UTC, or after a date
 * +01:00. `step` is what its last digit stands for. */
bool take_time_of_day(const char **text, struct time_point *point, uint64_t *step);

/* The same as text again. */
struct number_text time_of_day_text(struct time_point point);

/* On the samples' clock. Without a date, it is the one that is nearest to `near`. */
uint64_t time_of_day_on_clock(struct time_point point, uint64_t offset, uint64_t near);
