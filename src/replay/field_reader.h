/* Applies what a user asks of tracepoints' fields: a filter, a weight, and values to sort by. A
 * field is named FIELD, or EVENT.FIELD for the events with EVENT in their names. */
#pragma once

#include "perfdata/field_filter.h"
#include "replay/replay.h"

enum { FIELD_KEYS_MAX = 4, FIELD_NAME_MAX = 128 };

struct field_keys {
    char names[FIELD_KEYS_MAX][FIELD_NAME_MAX];
    size_t count;
};

/* What that comes to for one event. A field that it lacks is NULL. */
struct event_fields {
    struct trace_layout layout;
    struct field_filter *filter;
    const struct trace_field *weight, *keys[FIELD_KEYS_MAX];
};

/* Lasts over several recordings. Starts as zeros, but for `keys`. */
struct field_reader {
    struct field_keys keys;
    VEC(struct event_fields) events; /* of the current recording */

    /* Why no event has had it yet, or with a code of 0, that one has. */
    struct tacho_error filter_miss, weight_miss, key_misses[FIELD_KEYS_MAX];
    bool has_begun;
};

static inline bool field_reader_has_work(const struct field_reader *reader,
                                         const struct filter *filter)
{
    return filter->fields || filter->weight || reader->keys.count;
}

/* NULL for a sample that the filter leaves out. Otherwise it may change the period. */
const struct event_fields *field_reader_take(struct field_reader *reader,
                                             const struct replay *replay,
                                             const struct replayed_sample *sample,
                                             uint64_t *period);

/* From the first sample of a recording on, by when its events are known. */
void field_reader_see_events(struct field_reader *reader, const struct replay *replay);

/* After the last sample of each recording. */
void field_reader_end(struct field_reader *reader, const struct replay *replay);

#define FIELD_MISTAKE (-ENOMSG)

/* Gives FIELD_MISTAKE if something was asked for that none of the events seen has. */
int field_reader_check(const struct field_reader *reader, struct tacho_error *error);

/* The first key that is at fault only because no event has fields, or NULL. */
const char *field_reader_stray_key(const struct field_reader *reader);
