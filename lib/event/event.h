/* Events as the user wrote them, each with what the kernel must be given to count it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"
#include "event/pmu.h"

enum event_kind {
    EVENT_HARDWARE, /* on a core PMU, however it was spelled */
    EVENT_SOFTWARE,
    EVENT_TRACEPOINT,
    EVENT_BREAKPOINT,
    EVENT_OTHER_PMU, /* uncore, RAPL, msr... */
    EVENT_TOOL,      /* tacho measures it by itself: it has no encoding and is in no plan */
};

enum event_tool { TOOL_NONE, TOOL_DURATION_TIME, TOOL_USER_TIME, TOOL_SYSTEM_TIME };

/* What the user asked for outright, which neither a default nor a fallback may change. */
enum {
    EVENT_SET_MODES = 1 << 0,      /* :u, :k, :h */
    EVENT_SET_GUEST = 1 << 1,      /* :G, :H */
    EVENT_SET_PRECISE = 1 << 2,    /* :p, :pp, :ppp */
    EVENT_SET_PERIOD = 1 << 3,     /* period= or freq=: see attr.freq and attr.sample_period */
    EVENT_MOST_PRECISE = 1 << 4,   /* :P; precise_ip starts at 3, and event_open() lowers it */
    EVENT_SAMPLE_READ = 1 << 5,    /* :S */
    EVENT_WEAK_GROUP = 1 << 6,     /* :W */
    EVENT_PER_CORE = 1 << 7,       /* percore: add up the hardware threads of each core */
    EVENT_NO_INHERIT = 1 << 8,     /* no-inherit */
    EVENT_NO_SAMPLE_TIME = 1 << 9, /* time=0 */
};

enum { EVENT_FILTER_SIZE = 4096 }; /* the most that the kernel takes, with its NUL */

/* An event on one PMU. */
struct encoding {
    const char *name;        /* the event's; "PMU/EVENT/" where it stands for several */
    const char *pmu_name;    /* "cpu", "software", "tracepoint", "uncore_imc_0"... */
    struct pmu *pmu;         /* NULL for the kernel's own kinds, and where there is no core PMU */
    const char *source;      /* who knew the name: "sysfs", "libpfm4", a file... or NULL */
    const char *description; /* from that source, or NULL */
    unsigned flags;          /* EVENT_SET_MODES... */
    struct perf_event_attr attr;
    /* Why a tracepoint could not be looked up, or NULL. Its config is then all ones, and
     * event_open() fails with this. */
    const struct tacho_error *lookup_failure;
    const char *filter; /* on a tracepoint's fields, as the kernel takes it; or NULL */
};

struct event {
    const char *text; /* as written; a tracepoint pattern gives an event for each match */
    const char *name; /* to show: the name= term, or else the text */
    enum event_kind kind;
    enum event_tool tool;
    const char *unit; /* of count * scale: "ns", "Joules"... or "" */
    double scale;
    unsigned flags; /* EVENT_SET_MODES... */

    /* One; or one for each core type of a hybrid CPU, or each box of an uncore PMU. The event's
     * count is their sum. */
    struct encoding *encodings;
    size_t encoding_count;

    unsigned group; /* the same for events written in one pair of braces; 0 outside braces */
    unsigned bond;  /* 0; callers give one number to events that a split must not part */

    const char *tracepoint;  /* "sched:sched_switch", or NULL */
    const char *probe;       /* "call:malloc", or NULL: see event/user_probe.h */
    const char *also_counts; /* a function with the same code as the probed one, or NULL */
    bool is_from_pattern, misses_inlined_calls;
    const char *call_graph; /* the call-graph= term, or NULL */
    uint32_t stack_size;    /* the stack-size= term, or 0; max-stack= is in the attr */
};

/* All zero is empty. It points into the machine that it was parsed for. */
struct event_list {
    VEC(struct event) events;
    unsigned groups;
    struct arena arena;
};

void event_list_free(struct event_list *list);

/* Whether it is this generic event, such as PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK. */
bool event_is(const struct event *event, uint32_t type, uint64_t config);

/* An encoding with no config yet. NULL stands for the core of a machine with no core PMU. */
struct encoding encoding_on(struct pmu *pmu);

/* Context switches and migrations: without kernel mode they open, and count 0. */
bool encoding_counts_only_in_kernel(const struct encoding *encoding);

/* task-clock and cpu-clock: their samples heed :u and :k, but their counts do not. */
bool encoding_is_clock(const struct encoding *encoding);

/* The config words of an attr. Storing gives false if our kernel headers lack config3. */
void attr_load_config(const struct perf_event_attr *attr, uint64_t config[PMU_CONFIGS]);
bool attr_store_config(struct perf_event_attr *attr, const uint64_t config[PMU_CONFIGS]);

/* Whether its config is a core PMU's own code, and not a generic event's number. */
static inline bool encoding_is_raw(const struct encoding *encoding)
{
    return encoding->pmu && encoding->pmu->core && encoding->attr.type != PERF_TYPE_HARDWARE &&
           encoding->attr.type != PERF_TYPE_HW_CACHE;
}

/* Whether its type leaves it to the kernel to find a core PMU, of which there may be none. */
static inline bool encoding_needs_core_pmu(const struct encoding *encoding)
{
    uint32_t type = encoding->attr.type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

/* The CPUs on which it can be opened; NULL for all. */
static inline const struct cpus *encoding_cpus(const struct encoding *encoding)
{
    return encoding->pmu ? encoding->pmu->cpus : NULL;
}

/* Uncore and RAPL events open with tid -1 on each of encoding_cpus(), whatever the target is. */
static inline bool encoding_is_cpu_wide(const struct encoding *encoding)
{
    return encoding->pmu && encoding->pmu->cpu_wide;
}
