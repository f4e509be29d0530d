/* Stands in for the terminal of a command while tacho draws on that: the command reads nothing from
 * it, and what it writes there is kept for afterwards. */
#pragma once

#include <stdio.h>

#include "run/target/run.h"
#include "support/bytes.h"

struct kept_output {
    int stdio[3]; /* for target_options */
    int nothing, pipe[2];
    struct bytes text;
    uint64_t dropped; /* the oldest bytes, past a limit */
};

int kept_output_open(struct kept_output *kept, struct tacho_error *error);
void kept_output_watch(struct kept_output *kept, struct run *run);

/* Once the run has ended. */
void kept_output_print(struct kept_output *kept, FILE *stream);

/* Only if it was opened. */
void kept_output_close(struct kept_output *kept);
