/* What this machine can count, found without opening anything. */
#ifndef TACHO_EVENTS_H
#define TACHO_EVENTS_H

#include <stddef.h>
#include <stdint.h>
#include <tacho/api.h>
#include <tacho/error.h>

struct tacho_events;

enum tacho_event_kind {
    TACHO_EVENT_HARDWARE = 0, /* of a core */
    TACHO_EVENT_SOFTWARE = 1,
    TACHO_EVENT_TRACEPOINT = 2,
    TACHO_EVENT_BREAKPOINT = 3,
    TACHO_EVENT_OTHER_PMU = 4, /* uncore, energy, msr... */
    TACHO_EVENT_TOOL = 5,      /* only tacho stat measures it */
};

/* In tacho_event.flags: the kernel gives it one name on every machine, as it does `cycles`. */
#define TACHO_EVENT_GENERIC 0x1u
/* It counts for a whole package, whoever causes it. */
#define TACHO_EVENT_SHARED 0x2u
/* It happens in the kernel, so in user mode it would count nothing. */
#define TACHO_EVENT_IN_KERNEL 0x4u
/* Its text chooses among user, kernel and hypervisor mode. */
#define TACHO_EVENT_HAS_MODES 0x8u

/* Its pointers last until its list is freed, and none is NULL. */
struct tacho_event {
    const char *name;        /* tacho_counters_open() takes it */
    const char *description; /* or "" */
    const char *pmu;         /* "cpu", "software", "power"...; the first, if it is on several */
    const char *unit;        /* of count * scale: "ns", "Joules"... or "" */
    double scale;
    enum tacho_event_kind kind;
    uint32_t flags;
    uint64_t reserved[6];
};

/* Every event that has a name here, but for tracepoints. Whether one opens takes a try. */
TACHO_API int tacho_events_list(struct tacho_events **events, struct tacho_error *error);

/* The events of a text, as tacho_counters_open() would take it. */
TACHO_API int tacho_events_parse(struct tacho_events **events, const char *text,
                                 struct tacho_error *error);

TACHO_API size_t tacho_events_size(const struct tacho_events *events);

/* NULL past the last. */
TACHO_API const struct tacho_event *tacho_events_at(const struct tacho_events *events,
                                                    size_t index);

TACHO_API void tacho_events_free(struct tacho_events *events);

/* A kind of core with counters. A hybrid CPU has several, and most virtual machines none. */
struct tacho_core_type {
    char pmu[64];   /* "cpu", "cpu_atom", "armv8_pmuv3_0"... */
    char model[64]; /* as libpfm4 would name it: "skl", "adl_grt", "amd64_fam19h_zen4"; or "" */
    uint64_t reserved[8];
};

/* Fills in up to `room`. Returns how many there are, or a negative errno. */
TACHO_API int tacho_core_types(struct tacho_core_type *types, size_t room);

#endif
