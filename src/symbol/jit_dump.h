/* A jitdump file, jit-PID.dump: a runtime's log of its code, with times, lines and call frame
 * information. The runtime maps the file, which is how a recording knows of it. */
#pragma once

#include "support/bytes.h"
#include "symbol/jit_code.h"
#include "symbol/jit_file.h"

enum { JIT_DUMP_HEADER_SIZE = 40 };

/* Starts as zeros, but for the file. */
struct jit_dump {
    struct jit_file file;
    uint8_t header[JIT_DUMP_HEADER_SIZE];
    uint64_t position; /* 0 until the header has been read */
    uint16_t machine;  /* EM_* */
    bool has_own_clock, is_v8;
    bool has_ended; /* at damage, or because another program has written it anew */
    uint64_t looked_at;
    struct bytes lines, eh_frame; /* records that wait for their code's */
    struct map entry_by_index;
};

bool is_jit_dump_path(const char *path);

/* Reads the whole records that the open file has gained. If its times are not on the samples'
 * clock, they are dated by when they were not yet there; with a `now` of 0, not at all. */
void jit_dump_follow(struct jit_dump *dump, struct jit_code *code, uint64_t now);

void jit_dump_free(struct jit_dump *dump);
