/* The one model of which every report is a view: how much of each event fell on each distinct
 * stack. Its parts refer to each other by their index. Its text is the user's, raw: every output
 * must make it harmless. profile/builder.h makes one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "perfdata/extras.h"
#include "replay/field_reader.h"
#include "support/intern.h"
#include "support/notes.h"

#define PROFILE_NONE UINT32_MAX
#define UNKNOWN_NAME "[unknown]"
#define TRUNCATED_NAME "[truncated]"
#define RUNNABLE_NAME "[runnable]" /* the only frame of a wait for a CPU that has no stack */
#define INFERRED_NAME "[inferred]" /* in plain text, between guessed frames and certain ones */
#define ABSENCE_REMEDY "Give --symfs a folder that holds the recorded file under its full path."

struct weight {
    uint64_t samples;
    uint64_t period; /* the events that they stand for; shares are of this */
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

static inline double weight_share(struct weight part, struct weight whole)
{
    if (whole.period)
        return (double)part.period / (double)whole.period;
    return whole.samples ? (double)part.samples / (double)whole.samples : 0;
}

/* For qsort: the heavier first. */
static inline int weight_compare(struct weight a, struct weight b)
{
    return COMPARE(b.period, a.period) ?: COMPARE(b.samples, a.samples);
}

/* A file that went into the profile. */
struct profile_recording {
    const char *path;
    const char *command, *host, *cpu; /* "" if unknown */
    const char *header;               /* lines of comment on it, already printable */
    uint32_t rank;                    /* in an MPI job, or PROFILE_NONE */
    uint64_t start_ns, end_ns;        /* of its first and last samples, on its own clock */
    uint64_t date_ns;                 /* of the run's start, since 1970; 0 if unknown */
    uint64_t length_ns;               /* of the run */
    unsigned lacks;                   /* enum sample_fact: what its format does not say */
    bool hides_unsampled;             /* it cannot show the CPU time that has no samples */
    bool is_filtered_out;             /* it has samples, and none passed the filters */
};

struct profile_event {
    const char *name;
    bool in_ns;                    /* its period is a time */
    bool skids;                    /* its samples land after the instruction that they are of */
    bool is_tracepoint, is_call;   /* the second is a probe on a function's entry */
    const char *weighed_by;        /* the field whose values its periods are, or NULL */
    bool has_stacks, lacks_stacks; /* both, if its recordings differ */
    uint64_t frequency;            /* of its samples, as asked for; 0 if it went by period */
    struct weight weight;          /* of the samples that passed the filters */
    uint64_t stand_ins;            /* how many of those only stand for the CPU time that has none */

    /* What other formats than perf.data may leave out. */
    bool is_unnamed, in_bytes;
    bool lacks_counts;               /* its weights' samples say only that there are some */
    bool has_periods, lacks_periods; /* without, each sample has 1; both, if the files differ */

    bool has_waits;
    bool is_wall_time;                /* the sum of threads' times in every state */
    bool knows_run_queue;             /* if so: waits for a CPU were recorded */
    uint64_t state_ns[THREAD_STATES]; /* and its parts */
};

static inline const char *period_unit(const struct profile_event *event)
{
    return event->lacks_periods ? "" : event->in_ns ? "ns" : event->in_bytes ? "bytes" : "";
}

static inline bool has_uneven_stacks(const struct profile_event *event)
{
    return event->has_stacks && event->lacks_stacks;
}

/* A thread under one name: after an exec, a renaming or a change of cgroup it is another entry. */
struct profile_thread {
    const char *comm;
    uint32_t pid, tid; /* or PROFILE_NONE */
    uint32_t recording;
    uint64_t cgroup; /* or 0 */
};

/* The first and the last of the recordings that have something on a stack. */
struct presence {
    uint32_t first, last;
};

struct profile_dso {
    const char *name;     /* libc.so.6, [kernel.kallsyms], [unknown] */
    const char *path;     /* as recorded */
    const char *build_id; /* in hex; "" if unknown */
    bool is_kernel;
    bool is_interpreted; /* a source file, whose offsets stand for lines */
    struct presence presence;
    bool has_debug_information; /* as far as that was asked for */
    bool hides_inlines;         /* its inlined functions may pass for called ones */
    const char *absence;        /* why its file could not be used, or NULL */

    /* Only if loaded with `addresses`. */
    struct binary *binary; /* or NULL */
    bool has_only_offsets; /* in place of addresses, for want of its file */
};

enum function_kind {
    FUNCTION_NAMED,
    FUNCTION_UNKNOWN,   /* "[unknown]": all the nameless code of one binary */
    FUNCTION_TRUNCATED, /* "[truncated]": the outermost frame of a stack that lacks its root */
    FUNCTION_UNSAMPLED, /* "[unsampled]": the only frame of the CPU time that has no samples */
    FUNCTION_OF_WAIT, /* "[runnable]"; or "[woken by NAME TID]", which the waker's frames follow */
};

/* One for each name in each binary, be the code inlined or not. */
struct profile_function {
    const char *name; /* demangled and whole; symbol/demangle.h can shorten it */
    uint32_t dso;
    enum function_kind kind;
    struct presence presence;
};

struct profile_frame {
    uint32_t function;
    uint32_t line;    /* 0 if unknown, or unless loaded with `lines` */
    const char *file; /* NULL likewise */
    bool inlined;     /* into the next frame outwards */
    bool inferred;    /* taken from other samples, to complete a cut stack */
};

/* Never empty. The sampled frame comes first and the outermost last. */
struct profile_stack {
    const uint32_t *frames;
    uint32_t depth;
};

/* The regions open on a thread: one of them, inside those of `parent`. */
struct profile_region {
    const char *name;
    uint32_t parent; /* an earlier entry, or PROFILE_NONE */
};

/* An instruction. */
struct profile_address {
    uint32_t function; /* that holds it, not one that is inlined there */
    uint32_t frame;    /* the innermost */
    uint64_t offset;   /* as in symbol/binary.h */
    uint64_t linked;   /* as objdump prints it */
};

struct taken_counts {
    uint64_t taken;
    uint64_t judged, mispredicted; /* not every CPU says whether it foresaw a branch */
    uint64_t timed, cycles;        /* nor how long after the one before it came */
};

static inline void taken_counts_add(struct taken_counts *sum, struct taken_counts more)
{
    sum->taken += more.taken;
    sum->judged += more.judged;
    sum->mispredicted += more.mispredicted;
    sum->timed += more.timed;
    sum->cycles += more.cycles;
}

/* All the branch records that agree in their event and addresses. */
struct profile_branch {
    uint32_t event, from, to;
    uint32_t since; /* where the branch before it led, or PROFILE_NONE */
    struct taken_counts counts;
};

/* The values of the fields by which rows are to go. */
struct profile_fields {
    const char *texts[FIELD_KEYS_MAX]; /* NULL where the event has no such field */
    uint64_t decimals;                 /* a bit for each that is a decimal number */
};

/* What a thread was doing at a sample, and when. It has no padding, to be compared as bytes. */
struct profile_timing {
    const char *waker;       /* see replay/waits.h; NULL if unknown, or not asked for */
    const char *slice;       /* of time, by its start; NULL unless loaded with `slice_ns` */
    uint64_t slice_start;    /* for their order */
    uint32_t waker_tid;      /* or PROFILE_NONE */
    uint16_t waker_depth;    /* how many of the innermost locations are its */
    uint8_t state;           /* enum sched_state */
    uint8_t is_stretch : 1;  /* it lasts for its period, up to its time */
    uint8_t shows_waker : 7; /* in its stack */
};

/* All the samples that agree in everything else here. */
struct profile_tally {
    uint32_t event, thread, stack;
    uint32_t cpu;     /* PROFILE_NONE if unknown, or unless loaded with `cpus` */
    uint32_t region;  /* the innermost, or PROFILE_NONE */
    uint32_t fields;  /* only if loaded with some */
    uint32_t timing;  /* for timing_of(); 0 without waits or slices */
    uint32_t address; /* the sampled one; PROFILE_NONE unless loaded with `addresses` */
    struct weight weight;
};

/* Times here count from the start_ns of the thread's recording. */
struct profile_sample {
    uint64_t time_ns;
    uint64_t period;
    uint32_t tally;
};

/* One call of a region, cut to the time that the samples cover. */
struct profile_span {
    uint64_t start_ns, end_ns;
    uint32_t thread, region;
};

struct profile {
    VEC(struct profile_recording) recordings;
    VEC(struct profile_event) events; /* by name, over all recordings; some may have no samples */
    VEC(struct profile_thread) threads;
    VEC(struct profile_dso) dsos;
    VEC(struct profile_function) functions;
    VEC(struct profile_frame) frames;
    VEC(struct profile_stack) stacks; /* distinct; after filtering, some may be in no tally */
    VEC(struct profile_region) regions;
    VEC(struct profile_tally) tallies;
    struct interner fields; /* of struct profile_fields */
    struct interner timings;
    bool has_waits;

    /* Only if loaded with `addresses`, and with `branches`. */
    VEC(struct profile_address) addresses;
    VEC(struct profile_branch) branches;
    VEC(struct binaries *) binaries; /* own those of the dsos, once the builder has gone */

    /* Only if loaded with `timeline`. Samples are in order of time within each recording. */
    VEC(struct profile_sample) samples;
    VEC(struct profile_span) spans;

    /* Before and after filtering. A sample that read a group of events counts once here. */
    uint64_t samples_recorded, samples_taken;
    const char *filter; /* as options, such as "--tid 7"; NULL if there was none */
    uint64_t lost;      /* samples and other records that the kernel dropped */
    struct notes notes;

    struct interner texts, stack_frames; /* own what the above point to */
};

static inline const struct profile_function *frame_function(const struct profile *profile,
                                                            uint32_t frame)
{
    return &profile->functions.at[profile->frames.at[frame].function];
}

static inline const struct profile_timing *timing_of(const struct profile *profile, uint32_t timing)
{
    static const struct profile_timing none = {.waker_tid = PROFILE_NONE};
    return timing ? profile->timings.items.at[timing - 1].bytes : &none;
}

/* A copy that lives as long as the profile. Equal texts give the same pointer. */
const char *profile_keep_text(struct profile *profile, const char *text);

/* Puts the timeline's samples in order, from this one on. */
void profile_sort_samples(struct profile *profile, size_t first);

/* Wall time, or else the first event with samples; 0 if there is none. Formats that hold only one
 * event show it. */
uint32_t profile_main_event(const struct profile *profile);

/* For a view of one event that the user has not chosen. */
void profile_note_other_events(struct profile *profile, uint32_t event);

/* Whether an event's periods vary so much that counts of samples would give other shares. */
bool profile_counts_mislead(const struct profile *profile, uint32_t event);

/* By its name, with or without its modifiers. */
int profile_find_event(const struct profile *profile, const char *name, uint32_t *event,
                       struct tacho_error *error);

/* For a function that was not found: names a binary whose inlined functions cannot be known, with
 * cause and remedy. NULL if there is none. The caller frees it. */
char *profile_explain_hidden_inlines(const struct profile *profile);

/* By their name, or if that is plain enough, by the end of it: `push_back`. Sets `chosen`, which
 * has a place for each function, for those of that name in every binary and for their pieces,
 * copies and versions. Adds a note if they are several. */
int profile_find_functions(struct profile *profile, const char *name, bool *chosen,
                           struct tacho_error *error);

void profile_free(struct profile *profile);
