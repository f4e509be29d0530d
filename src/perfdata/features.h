/* Makes the feature sections of a new recording. */
#pragma once

#include "event/machine.h"
#include "perfdata/format.h"
#include "support/bytes.h"

/* An event as the recording describes it. */
struct described_event {
    struct perf_event_attr attr;
    const char *name;
    const char *tracepoint; /* "SYSTEM:NAME", or NULL */
    VEC(uint64_t) ids;
    bool is_member; /* of the group of the event before */
};

struct described_events {
    VEC(struct described_event) list;
};

void described_events_free(struct described_events *events);

/* An empty section is left out. All zero is empty. */
struct features {
    struct bytes section[FEATURE_BITS];
};

void put_header_string(struct bytes *out, const char *text);

/* perf refuses an attr longer than its own, so this is the least that holds them all. */
uint32_t described_attr_size(const struct described_events *events);
void put_attr(struct bytes *out, const struct perf_event_attr *attr, uint32_t size);

/* The host, its CPUs, memory, PMUs and clocks. */
void features_of_machine(struct features *features, struct machine *machine);

/* For a feature that has nothing to say but that it is there. */
static inline void features_set_flag(struct features *features, enum feature feature)
{
    put_u64(&features->section[feature], 0);
}

void features_of_command_line(struct features *features, char *const *argv);

/* Fails if the format of a tracepoint cannot be read. */
int features_of_events(struct features *features, const struct described_events *events,
                       struct machine *machine, struct tacho_error *error);

void features_add_build_id(struct features *features, const char *path, bool in_kernel,
                           const uint8_t *id, uint8_t size);

/* Appends to each section. */
void features_copy(struct features *to, const struct features *from);

void features_free(struct features *features);
