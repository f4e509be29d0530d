/* The one decoder of the kernel's records, whether they come from a ring or from a file.
 *
 * Each function takes a whole record, which may be unaligned and is not trusted beyond its
 * header.size bytes being there. It returns false if the record is too short for its fields. What
 * it gives points into the record. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"

#define NO_ID UINT32_MAX /* a pid, tid or CPU that a record does not give */

static inline struct perf_event_header record_header(const void *record)
{
    struct perf_event_header header;
    memcpy(&header, record, sizeof header);
    return header;
}

/* What follows the header. */
static inline struct cursor record_body(const void *record)
{
    struct cursor body = cursor_over(record, record_header(record).size);
    take_bytes(&body, sizeof(struct perf_event_header));
    return body;
}

/* An array of u64 that may be unaligned. */
struct words {
    const uint8_t *bytes;
    uint64_t count;
};

static inline uint64_t word_at(struct words words, uint64_t index)
{
    uint64_t word;
    memcpy(&word, words.bytes + index * sizeof word, sizeof word);
    return word;
}

/* Where and when a record arose: part of a sample, and the sample_id trailer of the others. */
struct origin {
    uint32_t pid, tid, cpu; /* or NO_ID */
    uint64_t time, id;      /* or 0 */
};

/* PERF_SAMPLE_READ: one counter, or a group with its leader first. */
struct counter_values {
    uint64_t count;
    uint64_t enabled_ns, running_ns;
    struct words words;
    uint8_t stride, id_at; /* in words; id_at is 0 without ids */
};

static inline uint64_t counter_value(const struct counter_values *values, uint64_t index)
{
    return word_at(values->words, index * values->stride);
}

static inline uint64_t counter_id(const struct counter_values *values, uint64_t index)
{
    return values->id_at ? word_at(values->words, index * values->stride + values->id_at) : 0;
}

/* Fields that the event does not sample are zero. */
struct sample {
    struct origin origin;
    uint16_t misc;
    uint64_t ip, address;
    uint64_t period; /* the attr's, if the record has none */
    struct counter_values counters;
    struct words callchain; /* with its PERF_CONTEXT_* markers */
    struct cursor raw;
    struct words branches; /* three words each: from, to, flags */
    uint64_t user_abi;
    struct words user_registers;
    const void *stack;
    uint64_t stack_size, stack_room; /* the valid bytes, and those that the record holds */
    uint64_t weight, data_source;
    uint64_t cgroup; /* its id, which is the inode of its folder */

    /* Offsets into the record, for rewriting it: where these fields are, or would be. */
    uint16_t callchain_at, callchain_end, user_registers_at, stack_end;
};

enum { BRANCH_WORDS = 3 };

struct branch_record {
    uint64_t from, to;
    bool is_mispredicted, is_predicted; /* neither, if the CPU does not say */
    bool in_transaction, aborts;
    uint16_t cycles; /* since the branch before; 0 if unknown */
    uint8_t type;    /* PERF_BR_* */
};

/* The latest is the first. */
static inline struct branch_record branch_record_at(const struct sample *sample, uint64_t index)
{
    struct perf_branch_entry entry;
    memcpy(&entry, sample->branches.bytes + index * sizeof entry, sizeof entry);
    return (struct branch_record){entry.from,  entry.to,    entry.mispred, entry.predicted,
                                  entry.in_tx, entry.abort, entry.cycles,  entry.type};
}

struct mmap_record {
    uint32_t pid, tid;
    uint64_t start, size, file_offset;
    uint64_t inode; /* 0 if there is a build id in its place */
    const uint8_t *build_id;
    uint8_t build_id_size;
    bool is_data;
    const char *path;
    uint32_t major, minor, protection, flags; /* the last two: PROT_* and MAP_* */
    uint64_t generation;                      /* of the inode */
};

struct comm_record {
    uint32_t pid, tid;
    bool is_exec;
    const char *name;
};

/* FORK and EXIT */
struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
    bool was_running; /* a FORK that a tool made up for a task that it found */
};

/* LOST and LOST_SAMPLES */
struct lost_record {
    uint64_t id; /* 0 in LOST_SAMPLES, whose trailer has it */
    uint64_t count;
};

/* SWITCH and SWITCH_CPU_WIDE. The trailer says whose it is. */
struct switch_record {
    bool is_out, is_preempted;
    uint32_t other_pid, other_tid; /* NO_ID unless CPU-wide */
};

static inline bool record_is_switch(const void *record)
{
    uint32_t type = record_header(record).type;
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

struct ksymbol_record {
    uint64_t address;
    uint32_t size;
    bool is_removal;
    const char *name;
};

struct cgroup_record {
    uint64_t id;
    const char *path;
};

/* The id that tells which event wrote a record, or 0. All the events of a ring or a file keep it
 * in the same place, so any one's attr will do. */
uint64_t decode_id(const struct perf_event_attr *attr, const void *record);

/* For a sample or any other record of the kernel's; quicker than decode_sample. */
bool decode_origin(const struct perf_event_attr *attr, const void *record, struct origin *origin);
/* Only that part of it. */
bool decode_time(const struct perf_event_attr *attr, const void *record, uint64_t *time);

bool decode_sample(const struct perf_event_attr *attr, const void *record, struct sample *sample);

bool decode_mmap(const void *record, struct mmap_record *mmap); /* MMAP and MMAP2 */
bool decode_comm(const void *record, struct comm_record *comm);
bool decode_task(const void *record, struct task_record *task);
bool decode_lost(const void *record, struct lost_record *lost);
bool decode_switch(const void *record, struct switch_record *change);
bool decode_ksymbol(const void *record, struct ksymbol_record *symbol);
bool decode_cgroup(const void *record, struct cgroup_record *cgroup);
