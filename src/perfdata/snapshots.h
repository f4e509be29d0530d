/* A sink that keeps the newest records in memory, compressed, and writes them out at each cut. A
 * thread of its own does that, so the recording goes on meanwhile. */
#pragma once

#include "perfdata/series.h"

struct snapshot_options {
    uint64_t span_ns;
    size_t size;      /* of the memory for them */
    bool is_disjoint; /* no sample is in two files */
};

struct record_sink *snapshots_new(const struct snapshot_options *options,
                                  const struct series_options *files);
