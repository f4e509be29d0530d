/* What tacho stores in a recording beyond perf's format, in ways that perf passes over. See
 * docs/formats.md.
 *
 * An extra is a RECORD_EVENT_TYPE record, which perf has ignored since 2013, with a mark of
 * tacho's in place of its config. Extras stand among the other records, compressed or not. Those
 * known only at the end (carried names, notes) are in FEATURE_TACHO, or last in a pipe.
 *
 * A recording with an EXTRA_START but no EXTRA_END among its records is unfinished. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/note.h"
#include "perfdata/decode.h"
#include "support/bytes.h"

enum {
    EXTRAS_VERSION = 1,
    FEATURE_TACHO = 200,
    EXTRAS_SECTION_MAX = 1 << 28, /* bytes, decompressed */
    RECORDED_REGIONS_MAX = 4096,
    EXTRA_TEXT_MAX = 16000, /* longer texts are cut */
};

#define NO_RANK UINT32_MAX

enum sched_state {
    THREAD_NO_STATE,
    THREAD_ON_CPU,
    THREAD_RUNNABLE, /* it waits for a CPU */
    THREAD_BLOCKED,
    THREAD_STATES,
};

/* With the samples of a clock, these events account for all of a thread's time. A sample is dated
 * at the end of a stretch of time, and has its length in ns as period. Where its stack is unknown,
 * its ip is 0 and its call chain is empty. */
#define OFF_CPU_EVENT "offcpu-time"      /* blocked; the name is perf's */
#define RUN_QUEUE_EVENT "runqueue-time"  /* runnable */
#define UNSAMPLED_EVENT "unsampled-time" /* on a CPU, beyond what the clock's samples stand for */

#define UNSAMPLED_NAME "[unsampled]" /* for the function, thread or region that had such time */

/* In such a sample's misc: the measuring or the window ended, but the wait did not. */
#define MISC_WAIT_GOES_ON PERF_RECORD_MISC_SWITCH_OUT

/* A sample of sched:sched_waking, in the waker. That of the wait which it ends comes next, and has
 * the same time. */
#define WAKEUP_EVENT "wakeup"

enum { WAKEUP_IN_HARD_INTERRUPT = 0x48, WAKEUP_IN_SOFT_INTERRUPT = 0x10 };

/* The field common_flags, which every tracepoint has in the same place. */
static inline uint8_t wakeup_flags(struct cursor raw)
{
    take_u16(&raw);
    return take_u8(&raw);
}

enum extra_kind {
    EXTRA_NONE,  /* not tacho's, or of a kind that a later release added: skip it */
    EXTRA_START, /* the first record after the events' names */
    EXTRA_END,
    EXTRA_NOTE,
    EXTRA_FUNCTIONS,
    EXTRA_REGION,      /* precedes the edges that use it */
    EXTRA_EDGES,       /* precede the samples that they enclose, maybe by seconds */
    EXTRA_INTERPRETED, /* precedes the samples that have frames in it */
    EXTRA_JIT_CODE,    /* precedes the samples in that code, if it was known by then */
    EXTRA_SOURCE,
    EXTRA_UNSAMPLED,
    EXTRA_SPAN,
    EXTRA_GATE_CLOSED, /* precedes the samples that were taken after it opened again */
    EXTRA_NAMES_ANEW,  /* later samples need no EXTRA_FUNCTIONS or EXTRA_SOURCE from before it */
    EXTRA_RESULT,      /* of stat record: the next piece of a JSON document */
    EXTRA_WAIT_BEGAN,  /* precedes its sample */
    EXTRA_GATE_OPENED, /* precedes the samples that were taken after it */
};

struct extra_start {
    uint32_t rank, ranks; /* or NO_RANK */
    bool marks_chains;    /* see chain_marks() */
    const char *host, *command;
    bool is_window; /* a part of its run, so no note tells of its own losses */
};

/* Some functions of one binary: the members of a struct binary_key, and a list. */
struct extra_functions {
    uint8_t kind, build_id_size;
    const uint8_t *build_id;
    uint64_t inode;
    const char *path;
    struct cursor list;
};

struct carried_function {
    uint64_t start, end;
    const char *name;
};

/* One of the frames at an offset, which come innermost first. A text is "" if unknown. */
struct carried_frame {
    uint64_t offset, line;
    const char *function, *file;
};

/* The CPU time that has no samples, as what an event would have had for it. */
struct extra_unsampled {
    uint32_t event;
    uint64_t samples, period;
    uint64_t so_far_ns; /* in a window: since the run began */
};

/* When the run began and ended, on the samples' clock. */
struct extra_span {
    uint64_t start, end;
};

/* All zero is empty. */
static inline void span_extend(struct extra_span *span, struct extra_span more)
{
    *span = (struct extra_span){span->end ? MIN(span->start, more.start) : more.start,
                                MAX(span->end, more.end)};
}

/* The thread's sample of this time is only a later part of its wait, which a window's edge cut. */
struct extra_wait_began {
    uint32_t tid;
    uint64_t time, began;
};

/* What a JIT compiler has put at an address, or a line of the last such code. */
struct carried_jit_item {
    enum { CARRIED_MAP_CODE, CARRIED_DUMP_CODE, CARRIED_LINE } kind;
    uint64_t time;
    uint64_t start, size; /* for a line, its distance from the code's start, and its number */
    const char *text;     /* the name; or the file, which is "" if that of the line before */
};

/* A function of an interpreted program. They are numbered from 0 as they come. */
struct extra_interpreted {
    uint32_t number;
    const char *file, *name;
};

/* In a call chain, a line of such a function has an address at which no code can be. */
#define INTERPRETED_BASE (UINT64_C(1) << 62)
enum { INTERPRETED_LINE_BITS = 24 };

static inline uint64_t interpreted_address(uint32_t function, uint32_t line)
{
    return INTERPRETED_BASE | (uint64_t)function << INTERPRETED_LINE_BITS |
           (line >> INTERPRETED_LINE_BITS ? 0 : line);
}

struct extra_region {
    uint32_t id; /* below RECORDED_REGIONS_MAX, and the same in all processes */
    const char *name;
};

enum recorded_edge_kind {
    RECORDED_BEGIN,
    RECORDED_END,
    RECORDED_GAP, /* edges were lost: forget the thread's open regions, which will begin again */
};

struct recorded_edge {
    uint64_t time_ns;
    uint32_t pid, tid, region;
    enum recorded_edge_kind kind;
};

/* Some edges of one thread, in order of time, on the samples' clock. */
struct extra_edges {
    uint32_t pid, tid;
    uint64_t time; /* of the edge last taken */
    struct cursor list;
};

/* Its texts point into the record. */
struct extra {
    enum extra_kind kind;
    union {
        struct extra_start start;
        struct note note;
        struct extra_functions functions; /* or JIT code, or source */
        struct extra_unsampled unsampled;
        struct extra_span span;
        struct extra_wait_began wait_began;
        uint64_t gate_moved_ns;
        const char *result;
        struct extra_region region;
        struct extra_edges edges;
        struct extra_interpreted interpreted;
    };
};

/* Takes any record. Fails with -EBADMSG if it is a damaged extra, -ENOTSUP if of a later version.
 */
int extra_decode(const void *record, struct extra *extra, struct tacho_error *error);

/* Appends the records of a FEATURE_TACHO section, up to any damage. */
int extras_section_unpack(struct cursor section, struct bytes *out, struct tacho_error *error);

/* Decodes the extras of such a section. Each holds during its visit. */
int extras_section_visit(struct cursor section, void (*visit)(void *context, struct extra *extra),
                         void *context, struct tacho_error *error);

/* These give false at the end of the list, or at damage. */
bool extra_next_function(struct extra_functions *functions, struct carried_function *function);
bool extra_next_frame(struct extra_functions *source, struct carried_frame *frame);
bool extra_next_jit_item(struct extra_functions *code, struct carried_jit_item *item);
bool extra_next_edge(struct extra_edges *edges, struct recorded_edge *edge);

/* Each appends as many records as it takes. */
void extra_put_start(struct bytes *out, const struct extra_start *start);
void extra_put_end(struct bytes *out);
void extra_put_names_anew(struct bytes *out);
void extra_put_note(struct bytes *out, const struct note *note);
void extra_put_region(struct bytes *out, const struct extra_region *region);
void extra_put_interpreted(struct bytes *out, const struct extra_interpreted *function);
void extra_put_functions(struct bytes *out, const struct extra_functions *binary,
                         const struct carried_function *functions, size_t count);
void extra_put_source(struct bytes *out, const struct extra_functions *binary,
                      const struct carried_frame *frames, size_t count);
void extra_put_unsampled(struct bytes *out, const struct extra_unsampled *unsampled);
void extra_put_span(struct bytes *out, const struct extra_span *span);
void extra_put_wait_began(struct bytes *out, const struct extra_wait_began *wait);
void extra_put_gate_move(struct bytes *out, bool opens, uint64_t time_ns);
void extra_put_result(struct bytes *out, const char *json);
void extra_put_jit_code(struct bytes *out, uint64_t inode, const char *path,
                        const struct carried_jit_item *items, size_t count);
void extra_put_edges(struct bytes *out, const struct recorded_edge *edges, size_t count);

/* Appends a FEATURE_TACHO section that holds these records. */
void extras_section_put(struct bytes *out, const struct bytes *records);

/* A chain that tacho unwound says how it ended with further PERF_CONTEXT_USER words, which mean
 * nothing to other tools:
 *
 *     [KERNEL frames...] USER frames... [USER inferred frames...] [USER]
 *
 * A last word of USER marks a truncated stack. Any other chain is whole. */
struct chain_marks {
    bool truncated;
    uint64_t inferred_from; /* the index of a word, or the chain's length */
};

static inline struct chain_marks chain_marks(struct words chain)
{
    struct chain_marks marks = {.inferred_from = chain.count};
    marks.truncated = chain.count && word_at(chain, chain.count - 1) == PERF_CONTEXT_USER;
    unsigned seen = 0;
    for (uint64_t i = 0; i + 1 < chain.count && seen < 2; i++)
        if (word_at(chain, i) == PERF_CONTEXT_USER && ++seen == 2)
            marks.inferred_from = i + 1;
    return marks;
}
