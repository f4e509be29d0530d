/* A recording's threads, each under the one that started it, as `perf report --tasks` has them. */
#pragma once

#include <stdio.h>

#include "replay/replay.h"

/* Plays the recording to its end. */
int task_tree_write(FILE *stream, struct replay *replay, struct tacho_error *error);
