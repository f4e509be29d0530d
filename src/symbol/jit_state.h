/* The inside of a binary of generated code, under that binary's lock. */
#pragma once

#include "symbol/jit.h"
#include "symbol/jit_dump.h"
#include "symbol/jit_map.h"

struct jit {
    uint32_t pid;
    enum jit_runtime runtime;
    struct jit_writer writer;
    struct jit_code code;
    struct jit_map map;
    struct jit_dump dump;
    uint64_t changed_at, ended_at;
    bool has_ended;

    /* In a report: the map as it is now, for the code that the recording has no name for. */
    struct jit_code afterwards;
    bool afterwards_tried;
};
