/* Timestamped region edges, on their way from the program's threads to the recorder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "region/limits.h"

enum edge_kind {
    EDGE_BEGIN,
    EDGE_END,
    EDGE_GAP, /* edges were lost: forget the thread's open regions, which will begin again */
};

struct region_edge {
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    pid_t pid, tid;
    uint32_t region; /* below REGIONS_MAX; one name has one number in all processes of the run */
    enum edge_kind kind;
    bool is_behind_gate; /* the gate has been closed for all of the call so far */
};

struct region_memory;

struct trace_ticket {
    uint64_t sequence;
    size_t chunk;
};

/* Too large for a stack. All zero has read nothing. */
struct trace_reader {
    uint16_t drained[CHUNKS_MAX]; /* how many edges of each chunk have been handed over */
    struct trace_ticket queue[CHUNKS_MAX];
};

/* See channel_drain(). */
void trace_drain(struct trace_reader *reader, const struct region_memory *memory,
                 void (*take)(void *context, const struct region_edge *edges, size_t count),
                 void *context);
