/* What a recording says about itself: its events and its feature sections. A file has them around
 * its data; a pipe has them among its records. All zero is empty. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "perfdata/format.h"
#include "perfdata/input.h"
#include "support/map.h"

enum { RECORDED_EVENTS_MAX = 16384, FEATURE_SIZE_MAX = 1 << 28 };

#define NO_EVENT UINT32_MAX

struct described_events;
struct features;

struct recorded_event {
    struct perf_event_attr attr;
    char *name; /* as recorded, or else made from the attr */
};

struct feature_bytes {
    void *bytes;
    size_t size;
};

struct header {
    VEC(struct recorded_event) events;
    struct map event_of_id, event_of_tracepoint;
    struct feature_bytes features[FEATURE_BITS];        /* only those that tacho has a use for */
    char *host, *release, *arch, *cpu, *command, *tool; /* or NULL */
    bool is_cut;                                        /* the file ends among its features */
    bool all_features;                                  /* keep the others too */
    bool force;                                         /* pass over damaged features */
};

/* For a seekable input. Features that a cut file has lost are left out. */
int header_read(struct header *header, const struct input *input, const struct file_header *file,
                struct tacho_error *error);

/* For a recording that is being made. */
int header_describe(struct header *header, const struct described_events *events,
                    const struct features *features, struct tacho_error *error);

/* Takes what a tool's record has to say, if anything. */
int header_take_record(struct header *header, const void *record, struct tacho_error *error);

/* Takes over allocated bytes. */
int header_take_feature(struct header *header, unsigned feature, void *bytes, size_t size,
                        struct tacho_error *error);

static inline struct cursor header_feature(const struct header *header, unsigned feature)
{
    return cursor_over(header->features[feature].bytes, header->features[feature].size);
}

/* Which event wrote one of the kernel's records; NO_EVENT if none did. */
uint32_t header_event_of(const struct header *header, const void *record);

static inline uint32_t header_event_with_id(const struct header *header, uint64_t id)
{
    const uint64_t *event = map_find(&header->event_of_id, id);
    return event ? (uint32_t)*event : NO_EVENT;
}

void header_free(struct header *header);
