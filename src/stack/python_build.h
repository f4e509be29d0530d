/* What a build of CPython says of itself: where its state is, and how that is laid out. */
#pragma once

#include "stack/python_layout.h"
#include "symbol/binary.h"

struct python_build {
    uint32_t version; /* PY_VERSION_HEX; 0 before 3.11 */
    bool is_readable; /* the rest is known */
    struct python_layout layout;
    /* The addresses that it was linked for. */
    uint64_t runtime, code_type, version_word;
    uint64_t loop, loop_size; /* _PyEval_EvalFrameDefault */
    uint64_t loop_offset;     /* in the file */
};

/* False if the binary holds no CPython, which its section headers tell. */
bool python_build_find(struct binary *binary, struct python_build *build);

/* A build as one program has loaded it. Forked children share it. */
struct python_runtime {
    const struct python_build *build;
    uint64_t bias;       /* to add to the build's addresses */
    uint64_t start, end; /* of the mapping that has its code */
    uint64_t serial;     /* tells it from others that were at the same place */
};
