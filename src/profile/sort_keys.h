/* What the rows of a report go by. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "replay/field_reader.h"

enum sort_key {
    SORT_COMM,
    SORT_PID,
    SORT_TID,
    SORT_CPU,
    SORT_RANK,
    SORT_REGION,
    SORT_WAKER,
    SORT_TIME,
    SORT_FIELD, /* of a tracepoint: the first of those that were asked for */
    SORT_LAST_FIELD = SORT_FIELD + FIELD_KEYS_MAX - 1,
    SORT_DSO,
    SORT_SYMBOL,
    SORT_SRCFILE,
    SORT_SRCLINE,
    SORT_ADDR,
    SORT_KEY_COUNT,
};

struct sort_keys {
    enum sort_key at[SORT_KEY_COUNT];
    size_t len;
    struct field_keys fields;
};

/* Adds those of "comm,dso". An address brings its function and binary. An unknown name is
 * taken for a field, until a recording shows otherwise. */
int sort_keys_parse(struct sort_keys *keys, const char *text, struct tacho_error *error);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
const char *sort_key_name(const struct sort_keys *keys, enum sort_key key);

/* Says that there is no such key. Returns -EINVAL. */
int sort_key_refuse(const char *word, struct tacho_error *error);

static inline bool sort_key_is_field(enum sort_key key)
{
    return key >= SORT_FIELD && key <= SORT_LAST_FIELD;
}

static inline bool sort_key_is_of_code(enum sort_key key)
{
    return key >= SORT_DSO;
}

static inline bool sort_key_is_number(enum sort_key key)
{
    return key >= SORT_PID && key <= SORT_RANK;
}
