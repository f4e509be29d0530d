/* What tacho stat found: the model behind its tables, its JSON, budgets, compare and merge. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <tacho/reading.h>

#include "base/vec.h"
#include "support/notes.h"
#include "support/topology.h"

/* Every string here is owned. A double that is unknown is NAN, never 0. */

struct result_event {
    char *name;
    char *unit;   /* "" for a plain count, "ns" for a clock */
    double scale; /* from counts to the unit; 1 for most */
    struct tacho_reading reading;
    double fraction; /* of a mean: what to add to reading.value, which is rounded */
    double spread;   /* over repeated runs: the standard error, as a share of the mean */
    /* In a region, where `reading` is inclusive. In counts, like reading.value. */
    double exclusive, min, max;
    double summed; /* over its threads, where they saw the same count rise; otherwise NAN */
    double thread_min, thread_max; /* of one of them, if there are several */
    bool is_from_pattern;          /* one of the tracepoints of sched:* */
    bool for_topdown;              /* counted only for the tree, so a table leaves it out */
};

enum threshold { THRESHOLD_NONE, THRESHOLD_BELOW, THRESHOLD_ABOVE };

struct result_metric {
    char *name;
    char *unit; /* "%", "GHz", "" */
    double value;
    char *beside; /* the event on whose line a table shows it, or NULL */
    char *parent; /* in a top-down tree: the node above, or "" at level 1; otherwise NULL */
    enum threshold threshold; /* of a node that the vendor gives one */
    bool bottleneck;          /* the node at which the worst branch of its tree ends */
    char *formula; /* of one that was asked for, in the totals: see metric/saved_formula.h */
    char *advice, *locate; /* for that one: a next step, and a command that finds it; or NULL */
};

/* The counts of one thing over one span. */
struct result_counts {
    VEC(struct result_event) events;
    VEC(struct result_metric) metrics;
    bool of_region; /* whose rates go by its wall time, and not by CPU time */
};

struct result_region {
    char *name;
    double calls;      /* whole, unless it is a mean */
    double elapsed_ns; /* the wall time for which any thread was inside */
    double thread_ns;  /* summed over threads. Results of the first release have only this */
    double calls_spread, elapsed_spread, thread_spread;
    double exclusive_ns, min_ns, max_ns; /* of thread_ns, as an event's */
    double threads;                      /* that finished a call */
    double thread_min_ns, thread_max_ns; /* if there are several */
    double mean_end_ns;                  /* when its calls ended, on average, by the time of day */
    bool whole_process;                  /* it counts all the threads of the process */
    bool others_ran; /* it counts one thread, while others of its process were working */
    int cpu;         /* of one thread, at its last edge; or -1 */
    bool moved;      /* from another CPU */
    char *thread;    /* "COMM-TID" with --per-thread; NULL for the sum over all threads */
    struct result_counts counts;
};

enum part_kind { PART_THREAD, PART_CPU, PART_CGROUP, PART_CORE, PART_DIE, PART_SOCKET, PART_NODE };

/* One thread's, CPU's, cgroup's or set of CPUs' share of the whole. */
struct result_part {
    enum part_kind kind;
    char *name; /* "COMM-TID", "CPU3", the cgroup's, "S0-D0-C3" */
    struct result_counts counts;
    uint64_t cpus; /* of a core, die, socket or node: how many were added up; otherwise 0 */
};

struct result {
    VEC(char *) command;
    int exit_status;
    uint64_t runs; /* above 1, the numbers are means */
    uint64_t elapsed_ns;
    double measured_ns; /* the wall time with the gate open */
    double user_ns, system_ns, peak_bytes;
    double elapsed_spread, measured_spread, cpu_spread, peak_spread; /* as an event's */
    bool cut_short;     /* tacho ended the command; of a mean, in some run */
    bool self_measured; /* by libtacho without the tool, so not from the program's exec */
    bool gated;         /* the gate was closed for part of the run */
    bool never_opened;  /* or for all of it; of a mean, in some run */
    struct result_counts counts;
    VEC(struct result_part) parts;
    VEC(struct result_region) regions;
    struct notes notes;
    int64_t rank, ranks; /* under an MPI launcher; otherwise -1 */
    char *host;          /* likewise; otherwise NULL */
};

/* The part of a run that a result's totals cover. */
enum result_span { SPAN_WHOLE, SPAN_FROM_LOADING, SPAN_GATED };

enum result_span result_span(const struct result *result);

/* An empty result, in which everything is unknown. */
struct result result_empty(void);
void result_free(struct result *result);

struct result_event *result_add_event(struct result_counts *counts, const char *name,
                                      const char *unit, struct tacho_reading reading);
struct result_region *result_add_region(struct result *result, const char *name, uint64_t calls);
struct result_metric *result_add_metric(struct result_counts *counts, const char *name,
                                        const char *unit, double value);
void result_clear_metrics(struct result_counts *counts);
void result_clear_parts(struct result *result);
void result_counts_free(struct result_counts *counts);

const char *result_part_kind_name(enum part_kind kind); /* "thread", "cpu", "socket"... */

enum topology_level result_part_level(enum part_kind kind); /* from PART_CORE on */

/* Whether two names differ only in letter case, and in which of " -_" parts their words. */
bool result_same_name(const char *a, const char *b);

/* Whether `name` is `written` narrowed to user mode: "cycles:u", "cpu/cycles/u". */
bool result_is_user_only(const char *name, const char *written);

/* What perf adds to the name of an event that had to be narrowed so; otherwise "". */
const char *result_user_only_suffix(const struct result_event *event);

/* NULL if there is none. An event's user-only form will do if there is no other. */
const struct result_event *result_find_event(const struct result_counts *counts, const char *name);
const struct result_metric *result_find_metric(const struct result_counts *counts,
                                               const char *name);
const struct result_region *result_find_region(const struct result *result, const char *name);
const struct result_metric *result_metric_beside(const struct result_counts *counts,
                                                 const struct result_event *event);

/* In counts, and in the event's unit; NAN unless it was counted or scaled. */
double result_event_counts(const struct result_event *event);
double result_event_value(const struct result_event *event);

/* For how much of the time that it was enabled the event had a counter; NAN if it never was. */
double result_event_share_running(const struct result_event *event);

/* A region's times in the form of events, which own nothing: wall-time, then thread-time if it has
 * several threads. Returns how many there are. */
enum { REGION_TIMES_MAX = 2 };
size_t result_region_times(const struct result_region *region,
                           struct result_event times[REGION_TIMES_MAX]);

/* --function lists its region even then, with no counts. */
bool result_region_is_uncalled(const struct result_region *region);

/* How far the longest time of a thread is above their mean, as a share of it. May be NAN. */
double result_region_imbalance(const struct result_region *region);

/* The length of the span that was measured: with a gate, only while it was open. May be NAN. */
double result_wall_ns(const struct result *result);
