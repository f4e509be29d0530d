/* Which fields `tacho script` prints, as perf's -F chooses them. All zero is the default. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_ADDR = 1 << 8,
    FIELD_WEIGHT = 1 << 9,
    FIELD_IP = 1 << 10,
    FIELD_SYM = 1 << 11,
    FIELD_SYMOFF = 1 << 12,
    FIELD_DSO = 1 << 13,
    FIELD_SRCLINE = 1 << 14,
    FIELD_BRSTACK = 1 << 15,
    FIELD_BRSTACKSYM = 1 << 16,
    FIELD_TOD = 1 << 17,
    FIELDS_OF_BRANCHES = FIELD_BRSTACK | FIELD_BRSTACKSYM,
    FIELDS_OF_CODE = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_SRCLINE,
};

enum event_class { CLASS_HARDWARE, CLASS_SOFTWARE, CLASS_TRACEPOINT, CLASS_COUNT };

struct script_fields {
    struct {
        unsigned added, removed;
    } of[CLASS_COUNT];
};

/* "comm,tid" replaces the fields and "+pid,-dso" changes them; "sw:", "hw:" or "trace:" in front
 * does so for those events alone. */
int script_fields_parse(struct script_fields *fields, const char *text, struct tacho_error *error);

unsigned script_fields_of(const struct script_fields *fields, const struct perf_event_attr *attr);
