/* What is particular to a binary of generated code. Times are on the samples' clock. Any thread may
 * call these. */
#pragma once

#include "symbol/binary.h"
#include "symbol/jit_code.h"

#define JIT_MAP_PATH "/tmp/perf-%u.map"

/* Each has its own way of being made to give names. */
enum jit_runtime { RUNTIME_UNKNOWN, RUNTIME_JVM, RUNTIME_NODE };

/* That of a process which maps this file. */
enum jit_runtime jit_runtime_of(const char *path);

/* What address spaces learn. */
void jit_started(struct binary *binary, uint64_t time);
void jit_runs_on(struct binary *binary, enum jit_runtime runtime);
void jit_dump_mapped(struct binary *binary, const char *path);
void jit_ended(struct binary *binary, uint64_t time);
void jit_pid_reused(struct binary *binary);

/* Moves on to the time of a sample. As long as this gives the same, so does jit_offset(). */
uint64_t jit_state(struct binary *binary, uint64_t time);

/* The offset of what was at an address at that time. */
uint64_t jit_offset(struct binary *binary, uint64_t address, uint64_t time);

/* An offset of any binary as people know it: in generated code, the address. */
uint64_t offset_as_shown(struct binary *binary, uint64_t offset);

/* Reads what the files have gained, if that is due or `at_once`. Returns when it is next due, or 0
 * once the program has ended. */
uint64_t jit_look(struct binary *binary, bool at_once);

/* For a recorder: as jit_code_tell(). `visit` must ask the binary nothing. */
void jit_tell(struct binary *binary, const uint64_t *offsets, size_t count, bool last,
              jit_entry_visitor *visit, void *context);

/* For a reader: takes what a recording carries. A line belongs to the last entry. */
void jit_carry(struct binary *binary, const struct jit_entry *entry);
void jit_carry_line(struct binary *binary, struct jit_line line);

/* The call frame information for an offset, which lives as long as the binary. */
struct jit_frames {
    struct cursor eh_frame;
    uint64_t eh_frame_address, address;
    uint64_t number; /* small, and the same only for the same place in the same code */
};

bool jit_frames_at(struct binary *binary, uint64_t offset, struct jit_frames *frames);
