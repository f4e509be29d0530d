/* The records that are not samples, as `perf script --show-mmap-events` and the like print them. */
#pragma once

#include <stdbool.h>

#include "perfdata/decode.h"

struct shown_records {
    bool mappings, tasks, switches, losses;
};

/* The end of its line, which the caller frees; or NULL if it is not to be shown. `task` is set to
 * whom it is about, if the record itself says. */
char *script_record_text(const struct shown_records *shown, const void *record,
                         struct origin *task);
