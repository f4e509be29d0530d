#include "perfdata/encode.h"

#include <limits.h>

#include "perfdata/extras.h"

static void put_task(struct bytes *out, const struct origin *origin)
{
    put_u32(out, origin->pid);
    put_u32(out, origin->tid);
}

static void put_origin(struct bytes *out, const struct origin *origin)
{
    put_task(out, origin);
    put_u64(out, origin->time);
    put_u32(out, origin->cpu);
    put_u32(out, 0);
}

static void end_with_trailer(struct bytes *out, size_t start, const struct perf_event_attr *attr,
                             const struct origin *origin)
{
    put_padding(out, start, sizeof(uint64_t));
    if (attr->sample_type & PERF_SAMPLE_TID)
        put_task(out, origin);
    if (attr->sample_type & PERF_SAMPLE_TIME)
        put_u64(out, origin->time);
    if (attr->sample_type & PERF_SAMPLE_ID)
        put_u64(out, origin->id);
    if (attr->sample_type & PERF_SAMPLE_STREAM_ID)
        put_u64(out, origin->id);
    if (attr->sample_type & PERF_SAMPLE_CPU)
        put_u64(out, origin->cpu);
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        put_u64(out, origin->id);
    record_end(out, start);
}

void encode_comm(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin,
                 const char *name)
{
    size_t start = record_begin(out, PERF_RECORD_COMM, 0);
    put_task(out, origin);
    put_string(out, name);
    end_with_trailer(out, start, attr, origin);
}

void encode_exit(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin)
{
    size_t start = record_begin(out, PERF_RECORD_EXIT, 0);
    uint32_t ids[] = {origin->pid, origin->pid, origin->tid, origin->tid}; /* with its parent's */
    put_bytes(out, ids, sizeof ids);
    put_u64(out, origin->time);
    end_with_trailer(out, start, attr, origin);
}

static void put_file_identity(struct bytes *out, const struct mmap_record *mmap)
{
    enum { IDENTITY_SIZE = 24 };
    size_t start = out->len;
    if (mmap->build_id) {
        put_u32(out, mmap->build_id_size);
        put_bytes(out, mmap->build_id, mmap->build_id_size);
        put_padding(out, start, IDENTITY_SIZE);
        return;
    }
    put_u32(out, mmap->major);
    put_u32(out, mmap->minor);
    put_u64(out, mmap->inode);
    put_u64(out, mmap->generation);
}

void encode_mmap(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin,
                 const struct mmap_record *mmap)
{
    bool kernel = origin->pid == NO_ID;
    uint16_t misc = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    misc |= mmap->build_id && !kernel ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
    size_t start = record_begin(out, kernel ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2,
                                misc | (mmap->is_data ? PERF_RECORD_MISC_MMAP_DATA : 0));
    put_task(out, origin);
    put_u64(out, mmap->start);
    put_u64(out, mmap->size);
    put_u64(out, mmap->file_offset);
    if (!kernel) {
        put_file_identity(out, mmap);
        put_u32(out, mmap->protection);
        put_u32(out, mmap->flags);
    }
    const char *path = mmap->path[0] ? mmap->path : "//anon";
    put_string(out, strlen(path) < PATH_MAX ? path : "//toolong");
    end_with_trailer(out, start, attr, origin);
}

void encode_other_generation(void *record, uint64_t generation)
{
    enum { GENERATION_AT = 56 };
    memcpy((uint8_t *)record + GENERATION_AT, &generation, sizeof generation);
}

void encode_lost(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin,
                 uint64_t count)
{
    size_t start = record_begin(out, PERF_RECORD_LOST, 0);
    put_u64(out, origin->id);
    put_u64(out, count);
    end_with_trailer(out, start, attr, origin);
}

void encode_bare_sample(struct bytes *out, const struct perf_event_attr *attr,
                        const struct origin *origin, uint64_t ip)
{
    const uint64_t empty =
        PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_CGROUP;
    size_t start = record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        put_u64(out, origin->id);
    if (attr->sample_type & PERF_SAMPLE_IP)
        put_u64(out, ip);
    put_origin(out, origin);
    for (int i = __builtin_popcountll(attr->sample_type & empty); i > 0; i--)
        put_u64(out, 0);
    record_end(out, start);
}

/* The place of a field among those of one word each, which come first in a sample. */
static void set_field(void *record, uint64_t fields_before, uint64_t value)
{
    size_t index = 1 + (size_t)__builtin_popcountll(fields_before);
    memcpy((uint8_t *)record + index * sizeof value, &value, sizeof value);
}

void sample_reissue(void *record, const struct perf_event_attr *attr, const struct origin *origin,
                    uint64_t period, bool goes_on)
{
    uint64_t before_time =
        attr->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        set_field(record, 0, origin->id);
    set_field(record, before_time, origin->time);
    set_field(record, before_time | PERF_SAMPLE_TIME, origin->cpu);
    encode_other_period(record, attr, period);
    struct perf_event_header header = record_header(record);
    header.misc = (header.misc & ~MISC_WAIT_GOES_ON) | (goes_on ? MISC_WAIT_GOES_ON : 0);
    memcpy(record, &header, sizeof header);
}

static void put_span(struct bytes *out, const void *record, size_t from, size_t to)
{
    put_bytes(out, (const uint8_t *)record + from, to - from);
}

void encode_with_less_stack(struct bytes *out, const void *record, const struct sample *sample,
                            uint64_t most)
{
    const size_t word = sizeof(uint64_t), start = out->len;
    uint64_t size = MIN(sample->stack_size, most);
    uint64_t room = less_stack_room(sample->stack_size, sample->stack_room, most);

    put_span(out, record, 0,
             (size_t)((const uint8_t *)sample->stack - (const uint8_t *)record) - word);
    put_u64(out, room);
    if (room) {
        put_bytes(out, sample->stack, size);
        memset(put_room(out, room - size), 0, room - size);
        put_u64(out, size);
    }
    put_span(out, record, sample->stack_end, record_header(record).size);
    record_end(out, start);
}

void encode_other_period(void *record, const struct perf_event_attr *attr, uint64_t period)
{
    const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                            PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t words = 1 + (size_t)__builtin_popcountll(attr->sample_type & before);
    memcpy((uint8_t *)record + words * sizeof period, &period, sizeof period);
}

void encode_with_longer_chain(struct bytes *out, const void *record, const struct sample *sample,
                              const uint64_t *words, size_t count)
{
    size_t start = out->len;
    put_span(out, record, 0, sample->callchain_at);
    put_u64(out, sample->callchain.count + count);
    put_bytes(out, sample->callchain.bytes, sample->callchain.count * sizeof *words);
    put_bytes(out, words, count * sizeof *words);
    put_span(out, record, sample->callchain_end, sample->user_registers_at);
    put_span(out, record, sample->stack_end, record_header(record).size);
    record_end(out, start);
}
