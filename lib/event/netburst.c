/* What the kernel accepts of the Pentium 4's events, alone and together. */
#include "event/netburst.h"

#include "base/text.h"

enum {
    CACHE_REFERENCE = 9,
    BUS_DATA = 12,
    ITLB_REFERENCE = 2,
    GLOBAL_POWER = 24,
    BRANCHES = 28,
    EXECUTION = 36,
    REPLAY = 37,
    INSTRUCTIONS = 38,
    MISPREDICTED = 42,
    COMPLETED = 45,
};

uint64_t netburst_get(uint64_t config, enum netburst_part part)
{
    return pmu_field_get(&netburst_fields[part], (uint64_t[PMU_CONFIGS]){config});
}

bool pmu_is_netburst(struct pmu *pmu)
{
    if (!pmu || !pmu->core)
        return false;
    const struct cpu_identity *cpu = machine_cpu(pmu->machine);
    return (cpu->vendor == CPU_UNKNOWN || (cpu->vendor == CPU_INTEL && cpu->family == 15)) &&
           pmu_field(pmu, "cccr");
}

const struct netburst_event *netburst_event_of(uint64_t config)
{
    uint64_t index = netburst_get(config, NETBURST_INDEX);
    return index < NETBURST_EVENTS ? &netburst_events[index] : NULL;
}

bool netburst_is_shared(uint64_t config)
{
    const struct netburst_event *event = netburst_event_of(config);
    return event && event->shared;
}

bool netburst_model_has(unsigned model, uint64_t config)
{
    return netburst_get(config, NETBURST_INDEX) != COMPLETED || model == 3 || model == 4 ||
           model == 6;
}

static bool has_masks(const struct netburst_event *event, uint64_t mask)
{
    for (; mask; mask &= mask - 1)
        if (!event->masks[__builtin_ctzll(mask)])
            return false;
    return true;
}

const char *netburst_fault(struct machine *machine, uint64_t config)
{
    const struct netburst_event *event = netburst_event_of(config);
    uint64_t mask = netburst_get(config, NETBURST_MASK);
    if (!event)
        return "bits 57-62 hold the kernel's index of the event, from 0 to 45, "
               "and not Intel's event select";
    if (!netburst_model_has(machine_cpu(machine)->model, config))
        return "instr_completed exists only on models 3, 4 and 6";
    if (!has_masks(event, mask))
        return "the event mask has bits that this event lacks";
    if (netburst_get(config, NETBURST_PEBS))
        return "the kernel does not drive PEBS on this CPU (bit 7)";
    if (netburst_get(config, NETBURST_METRIC) > NETBURST_REPLAY_METRICS)
        return "the replay metric in bits 0-5 must be from 0 to 9";
    if (event->shared && machine_has_smt(machine) && !has_masks(&netburst_events[0], mask))
        return "with SMT on, Linux 6.12 checks a shared event's mask against event 0's by mistake, "
               "and refuses this one even to root";
    return NULL;
}

const struct netburst_event *netburst_programmed_event(const struct perf_event_attr *attr)
{
    static const uint8_t generic[] = {
        [PERF_COUNT_HW_CPU_CYCLES] = GLOBAL_POWER,
        [PERF_COUNT_HW_INSTRUCTIONS] = INSTRUCTIONS,
        [PERF_COUNT_HW_CACHE_REFERENCES] = CACHE_REFERENCE,
        [PERF_COUNT_HW_CACHE_MISSES] = CACHE_REFERENCE,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = BRANCHES,
        [PERF_COUNT_HW_BRANCH_MISSES] = MISPREDICTED,
        [PERF_COUNT_HW_BUS_CYCLES] = BUS_DATA,
    };
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config < COUNT_OF(generic) ? &netburst_events[generic[attr->config]] : NULL;
    if (attr->type == PERF_TYPE_HW_CACHE)
        return &netburst_events[(attr->config & 0xff) == PERF_COUNT_HW_CACHE_ITLB ? ITLB_REFERENCE
                                                                                  : REPLAY];
    return netburst_event_of(attr->config);
}

bool netburst_has_alias(const struct perf_event_attr *attr)
{
    return netburst_programmed_event(attr) == &netburst_events[GLOBAL_POWER] &&
           (attr->type == PERF_TYPE_HARDWARE || netburst_get(attr->config, NETBURST_ALIASABLE));
}

/* The registers of one hyperthread, handed out as the kernel does: first come, first served. */
struct netburst_registers {
    int thread;
    const struct netburst_event *placed[NETBURST_COUNTERS];
    size_t count;
    uint32_t used_counters;
};

static const struct netburst_event *escr_holder(const struct netburst_registers *r,
                                                const struct netburst_event *event)
{
    for (size_t i = 0; i < r->count; i++)
        if (text_equal(r->placed[i]->escr, event->escr) &&
            r->placed[i]->escrs[r->thread] == event->escrs[r->thread])
            return r->placed[i];
    return NULL;
}

static bool place(struct netburst_registers *r, const struct netburst_event *event)
{
    uint32_t free_counters = event->counters[r->thread] & ~r->used_counters;
    if (!free_counters || escr_holder(r, event))
        return false;
    r->used_counters |= free_counters & -free_counters;
    r->placed[r->count++] = event;
    return true;
}

const char *netburst_clash(const struct perf_event_attr *const *attrs, size_t count, bool smt,
                           struct arena *arena)
{
    for (int thread = 0; thread <= smt; thread++) {
        struct netburst_registers registers = {.thread = thread};
        for (size_t i = 0; i < count; i++) {
            const struct netburst_event *event = netburst_programmed_event(attrs[i]);
            bool all_modes = !attrs[i]->exclude_user && !attrs[i]->exclude_kernel;
            if (!event || place(&registers, event) ||
                (netburst_has_alias(attrs[i]) && all_modes &&
                 place(&registers, &netburst_events[EXECUTION])))
                continue;
            const struct netburst_event *holder = escr_holder(&registers, event);
            const char *where = thread ? " on the second hyperthread" : "";
            if (holder)
                return arena_format(arena, "it needs %s_ESCR%d%s, which %s has", event->escr,
                                    event->escrs[thread], where, holder->name);
            return arena_format(arena, "every counter that %s_ESCR%d can feed is taken%s",
                                event->escr, event->escrs[thread], where);
        }
    }
    return NULL;
}
