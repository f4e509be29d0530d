/* libtacho: performance counters and named regions for Linux.
 *
 * It needs no call to start it. It never prints or exits, and handles no signal unless it is asked
 * for overflows. Calls that can fail return 0 or a negative errno. */
#ifndef TACHO_TACHO_H
#define TACHO_TACHO_H

#include <tacho/counters.h>
#include <tacho/error.h>
#include <tacho/events.h>
#include <tacho/reading.h>
#include <tacho/region_counts.h>
#include <tacho/regions.h>

/* Of the library in use, such as "0.1.0". */
TACHO_API const char *tacho_version(void);

#endif
