/* Opens one event, with the usual fallbacks, or says truly why it cannot be opened. */
#pragma once

#include <tacho/reading.h>

#include "base/error.h"
#include "event/event.h"
#include "event/machine.h"
#include "event/site.h"

/* What event_open() gave up. */
enum {
    OPENED_USER_ONLY = 1 << 0,        /* this user may not measure the kernel */
    OPENED_LESS_PRECISE = 1 << 1,     /* precise_ip was lowered */
    OPENED_WITHOUT_LOST = 1 << 2,     /* no PERF_FORMAT_LOST before Linux 6.0 */
    OPENED_WITHOUT_BUILD_ID = 1 << 3, /* no build ids in mapping records before Linux 5.12 */
    OPENED_ALL_MODES = 1 << 4,        /* the PMU cannot tell host from guest */
    OPENED_WITHOUT_CGROUP = 1 << 5,   /* no cgroups in samples before Linux 5.7 */
};

/* Opens encoding->attr, to which the caller has added its read_format, sample_type and so on. On
 * success the attr is the one that opened, so the next site needs no fallback, and *changes has
 * gained the OPENED_ flags. On failure the attr is as it was.
 *
 * Returns a descriptor, or the kernel's negative errno. The message gives the cause without naming
 * the event, so that events with one cause can share a note. Finding it takes some trial opens,
 * which a NULL `error` saves. */
int event_open(struct machine *machine, struct encoding *encoding, const struct event_site *site,
               int group_fd, unsigned *changes, struct tacho_error *error);

/* Whether the failure is the run's and not the event's: no descriptors or memory are left, or the
 * target has gone (-ESRCH). */
bool event_failure_is_fatal(int code);

/* For any other failure: TACHO_DENIED or TACHO_UNSUPPORTED. */
enum tacho_status event_failure_status(int code);

/* The cause and remedy of OPENED_USER_ONLY, for a note. */
void event_explain_user_only(struct machine *machine, struct tacho_error *why);
