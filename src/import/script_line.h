/* One line of `perf script`, with whichever fields -F has chosen:
 *
 *     COMM PID/TID [CPU] FLAGS DATE TIME: PERIOD EVENT: TRACE ADDR IP SYMBOL+OFFSET (BINARY)
 *
 * With a stack, the last three are on a line for each frame. Names may hold spaces, so fields are
 * told by their form, and a bare number by how wide perf pads it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text_part {
    const char *at;
    size_t length; /* 0 if there is none */
};

/* The surest sign that a line starts a sample; each is surer than the one before. */
enum sample_sign { SIGN_NONE, SIGN_IP, SIGN_EVENT, SIGN_TIME };

struct sample_line {
    enum sample_sign sign;
    struct text_part comm, event;
    uint32_t pid, tid, cpu; /* or NO_ID */
    uint64_t time_ns, period;
    bool has_period;
    const char *frame; /* the sampled one, to the line's end; or NULL */
};

struct frame_line {
    bool has_address, is_marked_inlined;
    uint64_t address;
    struct text_part function, path;
};

void parse_sample_line(const char *text, struct sample_line *line);
void parse_frame_line(const char *text, struct frame_line *line);

/* What -F +srcline puts under a frame. `file` is empty if that does not know. */
struct source_line {
    struct text_part file;
    uint32_t number;
    bool is_marked_inlined;
};

bool parse_source_line(const char *text, struct source_line *line);
