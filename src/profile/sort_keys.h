/* What the rows of a report go by. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum sort_key {
    SORT_COMM,
    SORT_PID,
    SORT_TID,
    SORT_CPU,
    SORT_RANK,
    SORT_REGION,
    SORT_DSO,
    SORT_SYMBOL,
    SORT_SRCFILE,
    SORT_SRCLINE,
    SORT_ADDR,
    SORT_KEY_COUNT,
};

extern const char *const sort_key_names[SORT_KEY_COUNT];

struct sort_keys {
    enum sort_key at[SORT_KEY_COUNT];
    size_t len;
};

/* Adds those of "comm,dso". An address brings its function and binary. */
int sort_keys_parse(struct sort_keys *keys, const char *text, struct tacho_error *error);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);

static inline bool sort_key_is_of_code(enum sort_key key)
{
    return key >= SORT_DSO;
}

static inline bool sort_key_is_number(enum sort_key key)
{
    return key >= SORT_PID && key <= SORT_RANK;
}
