/* An encoding as event text that needs no catalog: "cpu/event=0xa3,umask=0x4,cmask=0x4/u". */
#pragma once

#include "event/event.h"

/* `event` may be NULL for an added one. The caller frees the text. */
char *encoding_print(const struct encoding *encoding, const struct event *event);

/* A config taken apart. Where fields overlap, as the meanings of config1 do, one is chosen. */
struct field_value {
    const char *name;
    uint64_t value;
};

struct decoded_config {
    VEC(struct field_value) fields;
    uint64_t stray[PMU_CONFIGS]; /* bits that are in no field */
};

void config_decode(struct decoded_config *decoded, const struct encoding *encoding);
