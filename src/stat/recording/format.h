/* Counts in a perf.data, as perf stat record lays them out.
 *
 * A round is a RECORD_STAT for each event on each CPU or thread, with its totals so far, and then
 * a RECORD_STAT_ROUND. A run has a round for each interval, or else a single one. An event that
 * could not be opened has no such records.
 *
 * tacho adds each round's result as JSON, in EXTRA_RESULT, for what perf's records cannot say:
 * regions, metrics, notes. After intervals, that of the whole run comes last, with no round. */
#pragma once

#include <stdint.h>

/* RECORD_STAT */
struct stat_record {
    uint64_t id;
    int32_t cpu;     /* -1 for a task */
    uint32_t thread; /* its place in RECORD_THREAD_MAP */
    uint64_t raw, enabled_ns, running_ns;
};

/* RECORD_STAT_ROUND has one of these as a u64, and then the time since the start. */
enum { ROUND_INTERVAL, ROUND_FINAL };

/* RECORD_THREAD_MAP has a u64 count, and then these. */
struct thread_entry {
    uint64_t tid;
    char comm[16];
};

/* RECORD_STAT_CONFIG has a u64 count, and then pairs of a u64 term and its value. */
enum { TERM_AGGREGATION, TERM_INTERVAL_MS, TERM_SCALE };

/* Releases of perf number the other ways differently. */
enum { AGGREGATE_NONE, AGGREGATE_ALL, AGGREGATE_SOCKET, AGGREGATE_DIE };

/* perf gives its clocks in this unit. */
#define CLOCK_UNIT "msec"
#define CLOCK_SCALE 1e-6

/* A member of that JSON, with these bits for each event. */
#define EVENT_MARKS "event_marks"
enum { MARK_USER_ONLY = 1, MARK_FROM_PATTERN = 2, MARK_FOR_TOPDOWN = 4 };
