/* A profile that another program has put names to: perf script text, folded stacks or pprof. It has
 * no mappings and needs no binaries. Its texts are its own, and NULL where the format is silent.
 * All zero is empty. */
#pragma once

#include "base/error.h"
#include "perfdata/decode.h"
#include "support/intern.h"
#include "support/notes.h"

enum {
    IMPORTED_DEPTH_MAX = 1 << 16,
    IMPORTED_FRAMES_MAX = 1 << 27, /* in all the distinct stacks */
    IMPORTED_SAMPLES_MAX = 1 << 25,
    IMPORTED_TEXTS_MAX = 1 << 23,
    IMPORTED_EVENTS_MAX = 4096,
};

/* What some formats do not say of their samples. */
enum sample_fact {
    FACT_TIME = 1 << 0,
    FACT_COMM = 1 << 1,
    FACT_PID = 1 << 2,
    FACT_TID = 1 << 3,
    FACT_CPU = 1 << 4,
    FACT_DSO = 1 << 5,
    FACT_LINE = 1 << 6,
    FACT_ADDRESS = 1 << 7,
    FACT_REGION = 1 << 8,
    FACT_FIELDS = 1 << 9,
    FACT_LOSSES = 1 << 10, /* how many the kernel dropped */
    ALL_FACTS = (1 << 11) - 1,
};

enum imported_unit { UNIT_EVENTS, UNIT_NS, UNIT_BYTES, UNIT_UNKNOWN };

struct imported_event {
    const char *name;
    enum imported_unit unit; /* of its periods */
    bool has_stacks;
    bool lacks_counts; /* it has only sums, of an unknown number of samples */
};

/* It has no padding, to be compared as bytes. */
struct imported_frame {
    const char *function, *path, *build_id, *file;
    uint32_t line;
    bool inlined, inferred, in_kernel, unused;
};

/* All the samples that agree in everything but their weight. */
struct imported_sample {
    uint64_t time_ns;
    const char *comm;
    uint32_t pid, tid, cpu; /* or NO_ID */
    uint32_t event, stack, unused;
    uint64_t count, period;
};

struct imported {
    const char *format;
    VEC(struct imported_event) events; /* the main one first */
    VEC(struct imported_sample) samples;
    struct interner frames;
    struct interner stacks; /* of frames' numbers, the sampled one first; never empty */

    unsigned facts;     /* enum sample_fact: times if all samples have them, the rest if any has */
    bool hides_inlines; /* it may have inlined functions that are not marked so */
    bool hides_unsampled; /* it cannot show the CPU time that has no samples */
    const char *host, *command, *cpu;
    uint64_t date_ns, length_ns, lost; /* or 0 */
    struct notes notes;

    struct interner texts, sample_keys;
    bool has_untimed;
    uint64_t frames_in_stacks, whole_period;
};

static inline struct imported_sample blank_sample(void)
{
    return (struct imported_sample){.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
}

static inline const struct imported_frame *imported_frame_at(const struct imported *imported,
                                                             uint32_t number)
{
    return imported->frames.items.at[number].bytes;
}

/* For the readers. */

/* NULL if it is empty. Undoes what support/printable.h does to the names in tacho's own exports. */
const char *imported_text(struct imported *imported, const char *text, size_t length);

uint32_t imported_frame(struct imported *imported, const struct imported_frame *frame);

/* These two fail past a limit. A stack of no frames gets a nameless one, and the outermost frame
 * ceases to be inlined. */
int imported_stack(struct imported *imported, uint32_t *frames, size_t depth, uint32_t *stack,
                   struct tacho_error *error);
int imported_add(struct imported *imported, const struct imported_sample *sample, bool has_time,
                 struct tacho_error *error);

void imported_free(struct imported *imported);
