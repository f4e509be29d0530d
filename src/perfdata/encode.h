/* Makes records: tools' own, and the kernel's for what it was not there to see. */
#pragma once

#include <linux/perf_event.h>

#include "perfdata/decode.h"
#include "perfdata/format.h"
#include "support/bytes.h"

/* Returns where the record starts, for record_end(). */
static inline size_t record_begin(struct bytes *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {.type = type, .misc = misc};
    put_bytes(out, &header, sizeof header);
    return out->len - sizeof header;
}

/* Pads it, and fills in its size, which the caller has kept within RECORD_SIZE_MAX. */
static inline void record_end(struct bytes *out, size_t start)
{
    put_padding(out, start, sizeof(uint64_t));
    uint16_t size = (uint16_t)(out->len - start);
    memcpy(out->at + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

/* These take the attr of the event that the record is to seem to come from. For a sample,
 * of the fields that tell its origin, it may have IDENTIFIER, and must have TID, TIME and CPU. */

void encode_comm(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin,
                 const char *name);

void encode_exit(struct bytes *out, const struct perf_event_attr *attr,
                 const struct origin *origin);

/* The origin says whose it is. With a pid of NO_ID, the mapping is the kernel's. */
void encode_mmap(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin,
                 const struct mmap_record *mmap);
/* Changes an MMAP2 record that has no build id. */
void encode_other_generation(void *record, uint64_t generation);
void encode_lost(struct bytes *out, const struct perf_event_attr *attr, const struct origin *origin,
                 uint64_t count);

/* A sample in user mode with no callers and no period. The attr may sample IP, PERIOD, CALLCHAIN
 * and REGS_USER besides. */
void encode_bare_sample(struct bytes *out, const struct perf_event_attr *attr,
                        const struct origin *origin, uint64_t ip);

/* Makes a sample that has the fields of a bare one into that of a wait, in place. */
void sample_reissue(void *record, const struct perf_event_attr *attr, const struct origin *origin,
                    uint64_t period, bool goes_on);

/* Copies a sample with at most `most` bytes of its stack, and without the room that the kernel
 * reserves for it and leaves unused. Some room remains where the kernel's copy stopped short. */
void encode_with_less_stack(struct bytes *out, const void *record, const struct sample *sample,
                            uint64_t most);

/* The room for the stack in that copy. A word follows any but an empty one. */
static inline uint64_t less_stack_room(uint64_t size, uint64_t room, uint64_t most)
{
    bool stopped_short = size < MIN(room, most);
    return roundup(MIN(size, most) + stopped_short, sizeof(uint64_t));
}

/* Copies a sample without its registers and stack, and with more words in its call chain. */
void encode_with_longer_chain(struct bytes *out, const void *record, const struct sample *sample,
                              const uint64_t *words, size_t count);

/* How many words that can add. */
static inline size_t sample_chain_room(const void *record, const struct sample *sample)
{
    size_t kept = record_header(record).size - (sample->stack_end - sample->user_registers_at);
    return (RECORD_SIZE_MAX - kept) / sizeof(uint64_t);
}

/* Changes, in place, a sample that has PERF_SAMPLE_PERIOD. */
void encode_other_period(void *record, const struct perf_event_attr *attr, uint64_t period);
