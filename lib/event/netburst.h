/* The Pentium 4 (NetBurst). The kernel takes its ESCR and CCCR registers packed into one config,
 * with an index of its own in place of Intel's event select. */
#pragma once

#include "event/event.h"
#include "event/names.h"

enum { NETBURST_EVENTS = 46, NETBURST_COUNTERS = 18, NETBURST_REPLAY_METRICS = 9 };

/* The bits of the config that the kernel keeps. */
#define NETBURST_KEPT_BITS UINT64_C(0x7ffffff001ff0fff)

struct netburst_event {
    const char *name;
    const char *escr; /* the unit whose ESCRs can select it: "FSB" */
    bool shared;      /* it cannot tell the two hyperthreads apart */
    uint8_t escrs[2]; /* which of the ESCRs, for each hyperthread */
    uint32_t counters[2];
    const char *const *masks; /* by bit, 16 of them; NULL where there is none */
    const char *description;
};

extern const struct netburst_event netburst_events[NETBURST_EVENTS];
extern const char *const netburst_replay_metrics[NETBURST_REPLAY_METRICS + 1]; /* from 1 */

/* The parts of the config, from its top down. */
enum netburst_part {
    NETBURST_INDEX,
    NETBURST_MASK,
    NETBURST_TAG_VALUE,
    NETBURST_TAG_ENABLE,
    NETBURST_EDGE,
    NETBURST_THRESHOLD,
    NETBURST_COMPLEMENT,
    NETBURST_COMPARE,
    NETBURST_ACTIVE_THREAD,
    NETBURST_ALIASABLE,
    NETBURST_PEBS,
    NETBURST_METRIC,
    NETBURST_PARTS,
};

extern const struct pmu_field netburst_fields[NETBURST_PARTS];

uint64_t netburst_get(uint64_t config, enum netburst_part part);

/* Accepts NULL. */
bool pmu_is_netburst(struct pmu *pmu);

/* The event that a config selects, or NULL. */
const struct netburst_event *netburst_event_of(uint64_t config);
bool netburst_is_shared(uint64_t config);
bool netburst_model_has(unsigned model, uint64_t config);

/* Why the kernel would refuse the config on this machine, or NULL. */
const char *netburst_fault(struct machine *machine, uint64_t config);

/* The event that the kernel programs, for a generic event too; NULL if it has none. */
const struct netburst_event *netburst_programmed_event(const struct perf_event_attr *attr);

/* Cycles. If their ESCR is taken, the kernel counts them through another, blind to modes. */
bool netburst_has_alias(const struct perf_event_attr *attr);

/* Why the last of these events cannot be counted together with the others, or NULL. */
const char *netburst_clash(const struct perf_event_attr *const *attrs, size_t count, bool smt,
                           struct arena *arena);

/* Names are EVENT:MASK...[:thr=N][:cmpl][:e], with colons or dots. These are as in names.h. */
int netburst_find(const struct names *names, const char *name, struct definition *found,
                  struct tacho_error *error);
void netburst_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                    void *context);

/* The name that gives this config. False if none does. */
bool netburst_name(uint64_t config, char *name, size_t size);
