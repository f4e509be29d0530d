/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: "START SIZE name" a line. The
 * lines have no times, so they are dated as they appear. */
#pragma once

#include "symbol/jit_code.h"
#include "symbol/jit_file.h"

enum { JIT_MAP_SIZE_MAX = 1 << 30 };

/* What the file holds from one time that it is written anew to the next. */
struct jit_map_edition {
    size_t first_entry;
    uint64_t written_at, seen_at;
};

/* Starts as zeros, but for the first two members. */
struct jit_map {
    struct jit_file file;
    uint64_t program_started_at;

    off_t size;
    uint64_t position, fingerprint;
    uint64_t looked_at, written_at;
    uint64_t unended_time; /* of the last line, if it may yet grow */
    bool has_unended_line;
    VEC(struct jit_map_edition) editions;
};

/* Reads what the open file has gained, or all of it if it was written anew. With a `now` of 0,
 * nothing is dated. */
void jit_map_follow(struct jit_map *map, struct jit_code *code, uint64_t now);

/* Withdraws what was written by the program that had the pid from that time on. */
void jit_map_hand_over(const struct jit_map *map, struct jit_code *code, uint64_t time);

void jit_map_free(struct jit_map *map);
