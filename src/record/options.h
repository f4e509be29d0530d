/* How to sample, and what to keep. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

enum {
    DEFAULT_FREQUENCY = 999, /* not 1,000, which would beat with the program's own timers */
    STACK_COPY_MAX = 65528,  /* the kernel's limit */
    DEFAULT_COMPRESSION_LEVEL = 1,
    RECORDER_THREADS_MAX = 64,
};

#define FREQUENCY_HIGHEST UINT64_MAX

enum call_graph_mode {
    CALL_GRAPH_UNWIND, /* copy the stack, and turn it into a call chain before it is written */
    CALL_GRAPH_FP,
    CALL_GRAPH_DWARF, /* write the copy */
    CALL_GRAPH_LBR,
    CALL_GRAPH_NONE,
};

struct call_graph {
    enum call_graph_mode mode;
    uint32_t stack_size; /* 0 for as much as the rings have room for */
    uint16_t depth;      /* of the kernel's own chains; 0 for its default */
};

struct trigger {
    const char *region;
    uint64_t bound_ns;
};

/* How a run is cut into files. All zero is one file, of any size. */
struct window_options {
    bool rotates;            /* --switch-output, */
    uint64_t every_ns, size; /* which may give these */
    uint64_t last_ns;        /* only so much is kept between cuts */
    bool overwrites, ends_at_path;
    uint64_t max_files, max_size;
    VEC(struct trigger) triggers;
};

static inline bool has_windows(const struct window_options *options)
{
    return options->rotates || options->last_ns;
}

struct sample_options {
    uint64_t frequency, period; /* at most one; with neither, each event has a default */
    uint64_t usual_frequency;   /* that default, where it is a frequency; 0 for DEFAULT_FREQUENCY */
    struct call_graph call_graph;
    bool stacks_on_request; /* and no option has asked for them */
    uint64_t branches;      /* PERF_SAMPLE_BRANCH_*; 0 for no branch records */
    uint64_t ring_size;     /* bytes for each CPU, a power of two; 0 to suit the rate */
    uint64_t threads;       /* that drain, and that unwind; 0 to suit the number of CPUs */
    bool data, raw, weight, switches, off_cpu, user_only, kernel_only;
    uint64_t min_wait_ns; /* with off_cpu */
    bool cgroups;         /* each sample tells of its own */
    bool no_names;
    int compression_level;
    const char *const *functions; /* keep only the samples under one of them */
    size_t function_count;
    struct window_options windows;
};

/* "unwind[,SIZE]", "fp[,DEPTH]", "dwarf[,SIZE]", "lbr" or "none". */
int call_graph_parse(struct call_graph *graph, const char *text, struct tacho_error *error);

/* Adds the kinds of "any_call,u". With nothing but privilege levels, those are all kinds. */
int branch_filter_parse(uint64_t *branches, const char *text, struct tacho_error *error);
