/* Every sample of a recording as text, in the layout of `perf script`. */
#pragma once

#include <stdio.h>

#include "output/profile/script_fields.h"
#include "output/profile/script_records.h"
#include "profile/frames.h"
#include "replay/replay.h"

struct script_options {
    struct script_fields fields;
    struct shown_records records;
    struct naming_options naming;
    uint64_t max_stack; /* or 0 */
    bool hide_callers, nanoseconds, header;
    bool cpu_on_request; /* shows the CPU by default only where perf would have recorded it */
};

/* Stops early if the stream fails, which the caller checks. Adds to the replay's notes. */
int script_write(FILE *stream, struct replay *replay, const struct script_options *options,
                 struct tacho_error *error);
