/* The memory that a run's processes share with whoever reports on their regions. A program may be
 * linked with an older libtacho than the tool's, so a change that it would misread takes a new
 * CHANNEL_VERSION.
 *
 * Nothing in it is locked, since any process may die at any instruction. The reporter sets it up,
 * and from then on trusts only its own copy of `struct region_memory`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"
#include "count/set.h"
#include "region/limits.h"
#include "region/presence.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define TAKE_NEXT(place) __atomic_fetch_add(&(place), 1, __ATOMIC_RELAXED)

/* Threads write on lines of their own. Two, because CPUs fetch them in pairs. */
#define OWN_LINES __attribute__((aligned(128)))

#define MEMORY_MAGIC UINT64_C(0x4e47524f48434154) /* "TACHORGN" */

enum {
    RECIPES_MAX = 4 * REGION_EVENTS_MAX, /* an event has a counter for each core type */
    PACKAGE_RECIPES_MAX = 2048,          /* and one for each box of each package */
    NAME_BUCKETS = 2 * REGIONS_MAX,
};

enum region_mode { MODE_IDLE, MODE_COUNT, MODE_TRACE };

/* What went unmeasured. */
enum loss {
    LOSS_LONG_NAME,
    LOSS_MANY_NAMES,
    LOSS_DEPTH,
    LOSS_RECORDS,
    LOSS_THREAD_MEMORY,
    LOSS_DESCRIPTORS,
    LOSS_COUNTERS,
    LOSS_PROCESS,
    LOSS_PACKAGE,
    LOSS_EDGES,
    LOSS_SWITCHES, /* see region/leaders.h */
    LOSS_KINDS
};

struct shared_name {
    char text[REGION_NAME_MAX + 1];
    uint32_t stray_ends; /* ends without a beginning */
    uint32_t abandoned;  /* calls that were still open when an outer region ended */
};

struct shared_recipe {
    struct counter_role role;
    int cpu; /* for the package */
    union {
        struct perf_event_attr attr;
        uint8_t room[256]; /* the attr grows with the kernel's headers */
    };
};

enum count_source { SOURCE_NONE, SOURCE_WALL_TIME, SOURCE_TASK, SOURCE_PACKAGE };

/* Where regions get one of the run's events from. */
struct region_event {
    enum count_source source;
    enum tacho_status status; /* if from nowhere */
    uint32_t flags;           /* of its readings */
};

/* For a program that reads its own regions. */
struct shared_event {
    char name[256], unit[32];
    double scale;
    struct region_event how;
};

struct shared_header {
    uint64_t magic;
    uint32_t mode, event_count, recipe_count, package_recipe_count;
    uint64_t package_events; /* see struct region_memory */
    uint16_t split_at;       /* see struct region_memory */
    bool regions_come_first;
    uint64_t gate; /* see gate_clock() */

    uint32_t names_used OWN_LINES;
    uint64_t records_used, chunks_taken;
    uint64_t losses[LOSS_KINDS];

    uint64_t busy_chunks[CHUNKS_MAX / 64] OWN_LINES;
    uint16_t buckets[NAME_BUCKETS]; /* a region's number + 1, by the hash of its name */
    struct shared_recipe recipes[RECIPES_MAX], package_recipes[PACKAGE_RECIPES_MAX];
    struct shared_event events[REGION_EVENTS_MAX];
    struct shared_name names[REGIONS_MAX];
    char filters[REGION_EVENTS_MAX][EVENT_FILTER_SIZE];  /* of tracepoints */
    uint64_t presences[REGIONS_MAX][16] OWN_LINES;       /* see run_presence() */
    uint8_t pool[] __attribute__((aligned(CHUNK_SIZE))); /* records, or chunks */
};

/* A count, with the times that scale it. */
struct counted_span {
    uint64_t raw, enabled_ns, running_ns;
};

struct region_tally {
    struct counted_span inclusive;
    uint64_t exclusive; /* raw */
    uint64_t min, max;  /* scaled; min is above max until a call has had a counter */
    uint64_t once;      /* raw: this thread's credit, where each rise goes to one thread inside */
};

/* See region/company.h. */
struct region_company {
    uint64_t watched_ns, others_ns, next_watch_ns;
};

/* As a record's region: all that the thread's counters have counted, in regions or not. */
enum { WHOLE_THREAD = REGIONS_MAX };

/* Likewise: see region/leaders.h. */
enum { THREAD_LEADERS = WHOLE_THREAD + 1, PROCESS_LEADERS };

/* Count mode: one region on one thread, which alone writes it. */
struct region_record {
    uint64_t seal; /* record_seal(), once the fields that it covers are written */
    uint32_t region;
    pid_t pid, tid;
    uint32_t open; /* calls under way */
    uint64_t comm[2];
    uint64_t calls;
    uint64_t straddled;    /* calls during which the thread learned late that the gate had moved */
    uint8_t whole_process; /* its calls count all the threads of the process */
    uint8_t moved;         /* not all of its edges were on one CPU */
    int cpu;               /* of the last edge, or -1 */
    uint64_t present_since_ns; /* or 0, if the thread is not in the run's presence */
    uint64_t process_wall_ns;  /* like the wall time's `once`, but among the process's threads */
    double ends_ns;            /* the sum of the moments at which its calls ended */
    struct region_company company;
    struct region_tally tallies[]; /* the wall time, then each event */
};

/* Trace mode: a stretch of one thread's edges. */
struct chunk {
    uint64_t sequence; /* from 1, in the order taken; 0 until the header is written */
    uint64_t base_ns;
    pid_t pid, tid;
    uint32_t used, finished;
    uint64_t edges[]; /* time - base_ns, EDGE_BEHIND_GATE, 2 bits of kind, and 14 of region */
};

enum { CHUNK_EDGES = (CHUNK_SIZE - sizeof(struct chunk)) / sizeof(uint64_t) };
enum { EDGE_KIND_SHIFT = 14, EDGE_BEHIND_GATE = 1 << 16, EDGE_TIME_SHIFT = 17 };

/* One process's view. */
struct region_memory {
    struct shared_header *header;
    size_t size;
    enum region_mode mode;
    uint32_t event_count;
    uint64_t package_events; /* a bit for each event that belongs to the package */
    /* Unless 0, there are only this many events. They are followed by as many again, which hold
     * the first core type's part of each, so that the types can be scaled apart. */
    uint32_t split_at;
    /* The threads' counters are pinned, so the totals miss whatever does not fit beside them. Each
     * thread keeps a WHOLE_THREAD record to make up for that. */
    bool regions_come_first;
};

#define REGION_MEMORY_SIZE (sizeof(struct shared_header) + REGION_POOL_SIZE)

/* Fills in the header of zeroed memory. `set` is NULL unless there are events to count. If its own
 * counters may yield, regions come first whenever that makes them exact. */
void memory_prepare(struct region_memory *memory, enum region_mode mode,
                    const struct counter_set *set, bool set_may_yield);

struct region_event region_event_of(const struct counter_set *set, size_t event);

/* Maps all of `fd`, or fresh memory that forked children will share if it is -1. */
int memory_map(struct region_memory *memory, int fd, size_t size);
void memory_unmap(struct region_memory *memory);

/* For memory that another process has prepared. */
void memory_take_layout(struct region_memory *memory);

/* Whether the header holds what no libtacho can have put there. */
bool memory_is_overwritten(const struct region_memory *memory);

void memory_move_gate(const struct region_memory *memory, bool open);

static inline bool gate_is_open(uint64_t gate)
{
    return gate % 2 == 0;
}

/* A clock that stands still while the gate is closed. Above its lowest bit the gate holds how far
 * this clock is behind, or where it stands. So it has a new value after every move. */
static inline uint64_t gate_clock(uint64_t gate)
{
    return gate_is_open(gate) ? clock_now_ns() - gate / 2 : gate / 2;
}

/* The time at which that clock showed `ns`, which was a moment ago. */
static inline uint64_t gate_clock_undo(uint64_t gate, uint64_t ns)
{
    return gate_is_open(gate) ? ns + gate / 2 : clock_now_ns();
}

static inline void memory_count_loss(const struct region_memory *memory, enum loss loss)
{
    TAKE_NEXT(memory->header->losses[loss]);
}

/* Of all the run's threads. Its one mark is the gate's clock. */
static inline struct region_presence *run_presence(const struct region_memory *memory,
                                                   uint32_t region)
{
    return (struct region_presence *)memory->header->presences[region];
}

static inline size_t events_held(const struct region_memory *memory)
{
    return memory->split_at ?: memory->event_count;
}

static inline size_t record_size(const struct region_memory *memory)
{
    return roundup(sizeof(struct region_record) +
                       (1 + memory->event_count) * sizeof(struct region_tally),
                   128);
}

static inline size_t record_capacity(const struct region_memory *memory)
{
    return (memory->size - sizeof *memory->header) / record_size(memory);
}

static inline struct region_record *record_at(const struct region_memory *memory, size_t index)
{
    return (struct region_record *)(memory->header->pool + index * record_size(memory));
}

/* Tells a record from bytes that a wild pointer has left. Never 0. */
static inline uint64_t record_seal(size_t index, uint32_t region, pid_t tid)
{
    return ((uint64_t)region << 48 ^ (uint64_t)(uint32_t)tid << 20 ^ index) * MEMORY_MAGIC << 1 ^
           (MEMORY_MAGIC | 1);
}

static inline size_t chunk_capacity(const struct region_memory *memory)
{
    return MIN((memory->size - sizeof *memory->header) / CHUNK_SIZE, CHUNKS_MAX);
}

static inline struct chunk *chunk_at(const struct region_memory *memory, size_t index)
{
    return (struct chunk *)(memory->header->pool + index * CHUNK_SIZE);
}
