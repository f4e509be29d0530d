/* Writes a recording, to a file or a stream. After each call a file is a whole perf.data, whether
 * or not that call succeeded. */
#pragma once

#include "perfdata/destination.h"
#include "perfdata/sink.h"

enum { COMPRESSION_LEVEL_MAX = 22 };

/* It creates the destination and commits it. That must outlast it. Level 0 does not compress.
 * What is not the recorder's own work begins with NULL for its start. */
struct record_sink *writer_new(struct destination *destination, int compression_level);
