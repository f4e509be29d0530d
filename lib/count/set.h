/* Events that count, open at one site or at many. The public API and `tacho stat` both use it.
 * "Event i" is event i of the list that the set was opened from. */
#pragma once

#include <stddef.h>
#include <tacho/counters.h>

#include "base/note.h"
#include "count/bank.h"
#include "count/reading.h"
#include "event/event.h"
#include "event/machine.h"
#include "event/site.h"

struct counter_set;

struct counter_set_options {
    const struct event_site *sites; /* one whose thread has gone is skipped */
    size_t site_count;
    bool user_reads; /* for one site, the calling thread: read without a system call if possible */
    unsigned pass;   /* 0 opens every event; from 1, only those of that pass */
    bool one_cpu; /* tasks are counted on their site's CPU, and time elsewhere is not made up for */
    bool one_package;        /* uncore events open only on the package of the first site's CPU */
    const uint64_t *periods; /* at which the first events overflow; 0 for never */
    size_t period_count;
};

/* Plans the events, splits the groups that do not fit, and opens them all, stopped. An event that
 * this machine or user cannot count is no failure: see its info. Fails for want of descriptors or
 * memory, or with -ESRCH if every site has gone. The set keeps no pointer to its arguments. */
int counter_set_open(struct counter_set **out, const struct event_list *events,
                     struct machine *machine, const struct counter_set_options *options,
                     struct tacho_error *error);

/* The same from event text, on this machine. */
int counter_set_open_text(struct counter_set **out, const char *text,
                          const struct counter_set_options *options, struct tacho_error *error);

void counter_set_close(struct counter_set *set);

struct counter_info {
    const char *name;
    const char *unit;
    double scale;
    enum event_kind kind;
    enum event_tool tool; /* unless TOOL_NONE, it reads as not counted: the caller measures it */
    bool open;
    bool shared;            /* it belongs to the package, and counts whatever runs there */
    bool user_only;         /* kernel mode was dropped for want of privilege */
    unsigned pass;          /* from 1; see counter_set_passes() */
    const char *filter;     /* of a tracepoint, or NULL */
    const char *core_types; /* if only some of a hybrid CPU's have it: "cpu_atom (CPUs 8-15)" */

    /* Why it is unsupported or denied, or NULL. Events with one cause share one pointer. */
    const struct tacho_error *failure;
};

size_t counter_set_size(const struct counter_set *set);
const struct counter_info *counter_set_info(const struct counter_set *set, size_t event);

/* How many runs it takes to count every event without multiplexing. Open pass 1, ask, then open
 * each further pass for a run of its own, and take each event from the run of its info's pass. */
unsigned counter_set_passes(const struct counter_set *set);

/* Whether the core has counters for all the open events at once, unless someone else takes some. */
bool counter_set_fits_at_once(const struct counter_set *set);

/* Sentences on what was regrouped or split and on dropped kernel mode, but not on failures. NULL
 * past the last. */
const struct note *counter_set_note(const struct counter_set *set, size_t index);

/* The descriptors that switch the groups; -1 past the last. Uncore and RAPL groups are open on
 * their own CPUs, with enable_on_exec off: `cpu_wide` tells which these are. */
int counter_set_leader(const struct counter_set *set, size_t index, bool *cpu_wide);

/* Switches every group. */
int counter_set_switch(const struct counter_set *set, bool on);

/* Both fill in counter_set_size() readings, counted since opening. Core types are scaled apart.
 * A group that cannot be read is left as not counted, and its errno is returned.
 *
 * An uncore event belongs to the first site on each of its CPUs, or else to site 0. Elsewhere it
 * reads as not counted, as does everything at a site that was skipped. */
int counter_set_read(const struct counter_set *set, struct tacho_reading *readings);
int counter_set_read_site(const struct counter_set *set, size_t site,
                          struct tacho_reading *readings);

const struct bank *counter_set_bank(const struct counter_set *set, size_t site);

/* A bank whose bank_read() does the work of counter_set_read(), only faster; or NULL. */
const struct bank *counter_set_sole_bank(const struct counter_set *set);

enum tacho_read_path counter_set_read_path(const struct counter_set *set, size_t event);

/* All it takes to open one of the set's counters again, with every fallback already taken. */
struct counter_recipe {
    struct counter_role role;
    struct perf_event_attr attr;
    int cpu;            /* of a counter that belongs to the package */
    bool may_be_pinned; /* it is on a core PMU that holds all of the set's groups at once */
};

/* For counting the same events, in the same groups, on one more thread. */
const struct counter_recipe *counter_set_recipes(const struct counter_set *set, size_t *count);

/* The same for the events that belong to the package: each group on each of its CPUs. */
const struct counter_recipe *counter_set_package_recipes(const struct counter_set *set,
                                                         size_t *count);
