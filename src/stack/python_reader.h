/* Reads the frames of a thread of CPython from its memory, which is not trusted. For one thread at
 * a time. */
#pragma once

#include "stack/python_code.h"

enum { PYTHON_FRAMES_MAX = 3072 };

/* Python calls Python without the C stack, so one call of the evaluation loop has a run of frames.
 * Each call keeps a structure of its own on the C stack, whose address is the run's anchor. */
struct python_frame {
    const struct python_code *code;
    uint64_t address, bytecode;
    uint64_t anchor; /* in the outermost frame of a run; otherwise 0 */
    uint64_t offset; /* of the instruction, into the bytecode */
};

#define ANCHOR_NOT_REACHED UINT64_MAX /* the run goes on beyond PYTHON_FRAMES_MAX */

/* The innermost first. The last has an anchor. */
struct python_frames {
    const struct python_frame *at;
    size_t len;
};

/* How processes are reached. */
struct python_access {
    memory_gatherer *gather;
    uint32_t (*own_tid)(uint32_t tid); /* as the thread's PID namespace has it */
};

extern const struct python_access python_live_access;

struct python_reader;

struct python_reader *python_reader_new(const struct python_access *access);
void python_reader_free(struct python_reader *reader);

/* 0 if the thread's process has this runtime; or a negative errno, -EPERM if it is not ours. */
int python_reader_check(struct python_reader *reader, const struct python_runtime *runtime,
                        uint32_t tid);

/* None if the thread runs no Python, or if what was read does not hold together. They last until
 * the next call, and their code as long as the reader. */
struct python_frames python_read(struct python_reader *reader, const struct python_runtime *runtime,
                                 uint32_t pid, uint32_t tid);

/* For a thread that may be running: gives frames only if a second look finds the same calls. */
struct python_frames python_read_twice(struct python_reader *reader,
                                       const struct python_runtime *runtime, uint32_t pid,
                                       uint32_t tid);

struct code_search {
    const uint64_t *words;
    size_t count;
    uint64_t reach; /* how far into its bytecode one may point */
};

/* Finds the code object that the first of some words points into, which outlives most frames. The
 * frames that were read last stay valid. */
bool python_find_code(struct python_reader *reader, const struct python_runtime *runtime,
                      uint32_t pid, uint32_t tid, const struct code_search *search,
                      struct python_frame *frame);
