/* A progress bar on one line of a terminal. Anywhere else it prints nothing. */
#pragma once

#include <stdint.h>

#include "output/term/terminal.h"

struct progress {
    struct terminal terminal;
    uint64_t started_ns, drawn_ns;
};

struct progress progress_on(FILE *stream);
void progress_show(struct progress *progress, uint64_t done, uint64_t all);

/* Words in place of the bar, once the work has lasted a while. `done` is from 0 to 1, or negative
 * for a step of unknown length, which may be the last chance to draw. */
void progress_tell(struct progress *progress, const char *doing, const char *subject, double done);

void progress_erase(const struct progress *progress);
