#include "perfdata/decode.h"

enum {
    BRANCH_COUNTERS = 1 << 19, /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */
    BUILD_ID_BYTES = 20,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

/* A cursor whose address goes to no call stays in registers. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

static const struct origin no_origin = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};

static uint64_t count_bits(uint64_t bits)
{
    return (uint64_t)__builtin_popcountll(bits);
}

static inline uint64_t take_if(struct cursor *c, uint64_t present)
{
    return present ? take_u64(c) : 0;
}

static inline struct words take_words(struct cursor *c, uint64_t count, size_t words_each)
{
    const void *bytes = take_array(c, count, words_each * sizeof(uint64_t));
    return (struct words){bytes, bytes ? count * words_each : 0};
}

static inline void take_task_and_time(struct cursor *c, uint64_t type, struct origin *origin)
{
    if (type & PERF_SAMPLE_TID) {
        origin->pid = take_u32(c);
        origin->tid = take_u32(c);
    }
    origin->time = take_if(c, type & PERF_SAMPLE_TIME);
}

static inline void take_id_and_cpu(struct cursor *c, uint64_t type, struct origin *origin)
{
    if (type & PERF_SAMPLE_ID)
        origin->id = take_u64(c);
    take_if(c, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU) {
        origin->cpu = take_u32(c);
        take_u32(c);
    }
}

/* The fields of a sample that come before its period. */
static ALWAYS_INLINE void take_sample_head(struct cursor *c, uint64_t type, struct origin *origin,
                                           uint64_t *ip, uint64_t *address)
{
    *origin = no_origin;
    origin->id = take_if(c, type & PERF_SAMPLE_IDENTIFIER);
    *ip = take_if(c, type & PERF_SAMPLE_IP);
    take_task_and_time(c, type, origin);
    *address = take_if(c, type & PERF_SAMPLE_ADDR);
    take_id_and_cpu(c, type, origin);
}

/* Leaves the cursor `words` words before its end. */
static void skip_to_last(struct cursor *c, uint64_t words)
{
    take_bytes(c, c->left - words * sizeof(uint64_t));
}

uint64_t decode_id(const struct perf_event_attr *attr, const void *record)
{
    uint64_t type = attr->sample_type;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return 0;
    bool fixed = type & PERF_SAMPLE_IDENTIFIER;
    struct cursor c = record_body(record);
    if (record_header(record).type == PERF_RECORD_SAMPLE) {
        uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
        take_words(&c, fixed ? 0 : count_bits(type & before), 1);
    } else if (attr->sample_id_all) {
        uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
        skip_to_last(&c, fixed ? 1 : 1 + count_bits(type & after));
    } else {
        return 0;
    }
    return take_u64(&c);
}

bool decode_time(const struct perf_event_attr *attr, const void *record, uint64_t *time)
{
    uint64_t type = attr->sample_type;
    if (unlikely(record_header(record).type != PERF_RECORD_SAMPLE)) {
        struct origin origin;
        bool whole = decode_origin(attr, record, &origin);
        *time = origin.time;
        return whole;
    }
    struct cursor c = record_body(record);
    take_if(&c, type & PERF_SAMPLE_IDENTIFIER);
    take_if(&c, type & PERF_SAMPLE_IP);
    take_if(&c, type & PERF_SAMPLE_TID);
    *time = take_if(&c, type & PERF_SAMPLE_TIME);
    return !c.overrun;
}

bool decode_origin(const struct perf_event_attr *attr, const void *record, struct origin *origin)
{
    uint64_t type = attr->sample_type;
    struct cursor c = record_body(record);
    if (record_header(record).type == PERF_RECORD_SAMPLE) {
        uint64_t ip, address;
        take_sample_head(&c, type, origin, &ip, &address);
        return !c.overrun;
    }
    *origin = no_origin;
    if (!attr->sample_id_all)
        return true;
    skip_to_last(&c, count_bits(type & TRAILER_FIELDS));
    take_task_and_time(&c, type, origin);
    take_id_and_cpu(&c, type, origin);
    if (type & PERF_SAMPLE_IDENTIFIER)
        origin->id = take_u64(&c);
    return !c.overrun;
}

static ALWAYS_INLINE void take_counters(struct cursor *c, uint64_t format,
                                        struct counter_values *values)
{
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    bool group = format & PERF_FORMAT_GROUP;
    struct cursor whole = *c;
    uint64_t first = take_u64(c);
    values->enabled_ns = take_if(c, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    values->running_ns = take_if(c, format & PERF_FORMAT_TOTAL_TIME_RUNNING);

    /* A lone counter has its times between its value and its id. */
    uint64_t before_id = group ? 1 : 1 + count_bits(times);
    values->id_at = format & PERF_FORMAT_ID ? (uint8_t)before_id : 0;
    values->stride =
        (uint8_t)(before_id + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
    if (!group)
        *c = whole;
    values->words = take_words(c, group ? first : 1, values->stride);
    values->count = values->words.count / values->stride;
}

static ALWAYS_INLINE struct words take_branches(struct cursor *c, uint64_t branch_type)
{
    uint64_t count = take_u64(c);
    take_if(c, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    struct words branches = take_words(c, count, BRANCH_WORDS);
    if (branch_type & BRANCH_COUNTERS)
        take_words(c, count, 1);
    return branches;
}

static ALWAYS_INLINE void take_user_stack(struct cursor *c, struct sample *sample)
{
    sample->stack_room = take_u64(c);
    if (sample->stack_room) {
        sample->stack = take_bytes(c, sample->stack_room);
        uint64_t valid = take_u64(c);
        sample->stack_size = MIN(valid, sample->stack_room);
    }
}

static inline uint16_t offset_of(const struct cursor *c, const void *record)
{
    return (uint16_t)(c->at - (const uint8_t *)record);
}

static uint64_t take_cgroup(struct cursor *c, const struct perf_event_attr *attr)
{
    take_if(c, attr->sample_type & PERF_SAMPLE_TRANSACTION);
    if (take_if(c, attr->sample_type & PERF_SAMPLE_REGS_INTR))
        take_words(c, count_bits(attr->sample_regs_intr), 1);
    take_if(c, attr->sample_type & PERF_SAMPLE_PHYS_ADDR);
    return take_u64(c);
}

/* No field after the cgroup is of use here, so none is read. */
bool decode_sample(const struct perf_event_attr *attr, const void *record, struct sample *sample)
{
    static const struct sample blank;
    uint64_t type = attr->sample_type;
    struct cursor c = record_body(record);
    *sample = blank;
    sample->misc = record_header(record).misc;
    take_sample_head(&c, type, &sample->origin, &sample->ip, &sample->address);
    sample->period = type & PERF_SAMPLE_PERIOD ? take_u64(&c) : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        take_counters(&c, attr->read_format, &sample->counters);

    sample->callchain_at = offset_of(&c, record);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = take_words(&c, take_u64(&c), 1);
    sample->callchain_end = offset_of(&c, record);

    if (type & PERF_SAMPLE_RAW)
        sample->raw = take_cursor(&c, take_u32(&c));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = take_branches(&c, attr->branch_sample_type);

    sample->user_registers_at = offset_of(&c, record);
    sample->user_abi = take_if(&c, type & PERF_SAMPLE_REGS_USER);
    if (sample->user_abi)
        sample->user_registers = take_words(&c, count_bits(attr->sample_regs_user), 1);
    if (type & PERF_SAMPLE_STACK_USER)
        take_user_stack(&c, sample);
    sample->stack_end = offset_of(&c, record);

    sample->weight = take_if(&c, type & PERF_SAMPLE_WEIGHT_TYPE);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight = (uint32_t)sample->weight;
    sample->data_source = take_if(&c, type & PERF_SAMPLE_DATA_SRC);
    if (type & PERF_SAMPLE_CGROUP)
        sample->cgroup = take_cgroup(&c, attr);
    return !c.overrun;
}

/* What MMAP2 has between the offset and the path. */
static void take_file_identity(struct cursor *c, uint16_t misc, struct mmap_record *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = take_u8(c);
        take_bytes(c, 3);
        mmap->build_id = take_bytes(c, BUILD_ID_BYTES);
        mmap->build_id_size = MIN(size, BUILD_ID_BYTES);
    } else {
        mmap->major = take_u32(c);
        mmap->minor = take_u32(c);
        mmap->inode = take_u64(c);
        mmap->generation = take_u64(c);
    }
    mmap->protection = take_u32(c);
    mmap->flags = take_u32(c);
}

bool decode_mmap(const void *record, struct mmap_record *mmap)
{
    struct perf_event_header header = record_header(record);
    struct cursor c = record_body(record);
    *mmap = (struct mmap_record){.is_data = header.misc & PERF_RECORD_MISC_MMAP_DATA};
    mmap->pid = take_u32(&c);
    mmap->tid = take_u32(&c);
    mmap->start = take_u64(&c);
    mmap->size = take_u64(&c);
    mmap->file_offset = take_u64(&c);
    if (header.type == PERF_RECORD_MMAP2)
        take_file_identity(&c, header.misc, mmap);
    mmap->path = take_string(&c);
    return !c.overrun;
}

bool decode_comm(const void *record, struct comm_record *comm)
{
    struct cursor c = record_body(record);
    comm->is_exec = record_header(record).misc & PERF_RECORD_MISC_COMM_EXEC;
    comm->pid = take_u32(&c);
    comm->tid = take_u32(&c);
    comm->name = take_string(&c);
    return !c.overrun;
}

bool decode_task(const void *record, struct task_record *task)
{
    struct cursor c = record_body(record);
    task->was_running = record_header(record).misc & PERF_RECORD_MISC_FORK_EXEC;
    task->pid = take_u32(&c);
    task->parent_pid = take_u32(&c);
    task->tid = take_u32(&c);
    task->parent_tid = take_u32(&c);
    task->time = take_u64(&c);
    return !c.overrun;
}

bool decode_lost(const void *record, struct lost_record *lost)
{
    struct cursor c = record_body(record);
    lost->id = take_if(&c, record_header(record).type == PERF_RECORD_LOST);
    lost->count = take_u64(&c);
    return !c.overrun;
}

bool decode_switch(const void *record, struct switch_record *change)
{
    struct perf_event_header header = record_header(record);
    struct cursor c = record_body(record);
    bool cpu_wide = header.type == PERF_RECORD_SWITCH_CPU_WIDE;
    change->is_out = header.misc & PERF_RECORD_MISC_SWITCH_OUT;
    change->is_preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    change->other_pid = cpu_wide ? take_u32(&c) : NO_ID;
    change->other_tid = cpu_wide ? take_u32(&c) : NO_ID;
    return !c.overrun;
}

bool decode_ksymbol(const void *record, struct ksymbol_record *symbol)
{
    struct cursor c = record_body(record);
    symbol->address = take_u64(&c);
    symbol->size = take_u32(&c);
    take_u16(&c); /* type */
    symbol->is_removal = take_u16(&c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    symbol->name = take_string(&c);
    return !c.overrun;
}

bool decode_cgroup(const void *record, struct cgroup_record *cgroup)
{
    struct cursor c = record_body(record);
    cgroup->id = take_u64(&c);
    cgroup->path = take_string(&c);
    return !c.overrun;
}
