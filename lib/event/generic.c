#include "event/generic.h"

#include <string.h>
#include <strings.h>

#include "base/macros.h"

#define HARDWARE(id) EVENT_HARDWARE, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, "PERF_COUNT_HW_" #id
#define SOFTWARE(id) EVENT_SOFTWARE, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, "PERF_COUNT_SW_" #id
#define TOOL(id) EVENT_TOOL, 0, TOOL_##id, NULL
#define CACHE(cache, operation, result)                                         \
    EVENT_HARDWARE, PERF_TYPE_HW_CACHE,                                         \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
            PERF_COUNT_HW_CACHE_RESULT_##result << 16,                          \
        NULL

const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", "PAPI_TOT_CYC", HARDWARE(CPU_CYCLES),
     "Core clock cycles while not halted"},
    {"instructions", NULL, "PAPI_TOT_INS", HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", NULL, NULL, HARDWARE(CACHE_REFERENCES),
     "Cache accesses, on most CPUs at the last level"},
    {"cache-misses", NULL, NULL, HARDWARE(CACHE_MISSES),
     "Cache misses, on most CPUs at the last level"},
    {"branches", "branch-instructions", "PAPI_BR_INS", HARDWARE(BRANCH_INSTRUCTIONS),
     "Branches retired"},
    {"branch-misses", NULL, "PAPI_BR_MSP", HARDWARE(BRANCH_MISSES), "Branches mispredicted"},
    {"bus-cycles", NULL, NULL, HARDWARE(BUS_CYCLES), "Bus clock cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which the front end supplied nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which the back end accepted nothing"},
    {"ref-cycles", NULL, "PAPI_REF_CYC", HARDWARE(REF_CPU_CYCLES),
     "Cycles at a fixed rate, whatever the core's frequency"},

    {"L1-dcache-loads", NULL, "PAPI_L1_DCR", CACHE(L1D, READ, ACCESS), "Level 1 data cache reads"},
    {"L1-dcache-load-misses", "PAPI_L1_LDM", "PAPI_L1_DCM", CACHE(L1D, READ, MISS),
     "Level 1 data cache read misses"},
    {"L1-dcache-stores", NULL, "PAPI_L1_DCW", CACHE(L1D, WRITE, ACCESS),
     "Level 1 data cache writes"},
    {"L1-dcache-store-misses", NULL, "PAPI_L1_STM", CACHE(L1D, WRITE, MISS),
     "Level 1 data cache write misses"},
    {"L1-dcache-prefetches", NULL, NULL, CACHE(L1D, PREFETCH, ACCESS),
     "Level 1 data cache prefetches"},
    {"L1-dcache-prefetch-misses", NULL, NULL, CACHE(L1D, PREFETCH, MISS),
     "Level 1 data cache prefetch misses"},
    {"L1-icache-loads", "PAPI_L1_ICR", "PAPI_L1_ICA", CACHE(L1I, READ, ACCESS),
     "Level 1 instruction cache reads"},
    {"L1-icache-load-misses", NULL, "PAPI_L1_ICM", CACHE(L1I, READ, MISS),
     "Level 1 instruction cache misses"},
    {"L1-icache-prefetches", NULL, NULL, CACHE(L1I, PREFETCH, ACCESS),
     "Level 1 instruction cache prefetches"},
    {"L1-icache-prefetch-misses", NULL, NULL, CACHE(L1I, PREFETCH, MISS),
     "Level 1 instruction cache prefetch misses"},
    {"LLC-loads", NULL, NULL, CACHE(LL, READ, ACCESS), "Last level cache reads"},
    {"LLC-load-misses", NULL, NULL, CACHE(LL, READ, MISS), "Last level cache read misses"},
    {"LLC-stores", NULL, NULL, CACHE(LL, WRITE, ACCESS), "Last level cache writes"},
    {"LLC-store-misses", NULL, NULL, CACHE(LL, WRITE, MISS), "Last level cache write misses"},
    {"LLC-prefetches", NULL, NULL, CACHE(LL, PREFETCH, ACCESS), "Last level cache prefetches"},
    {"LLC-prefetch-misses", NULL, NULL, CACHE(LL, PREFETCH, MISS),
     "Last level cache prefetch misses"},
    {"dTLB-loads", NULL, NULL, CACHE(DTLB, READ, ACCESS), "Data TLB lookups for reads"},
    {"dTLB-load-misses", NULL, "PAPI_TLB_DM", CACHE(DTLB, READ, MISS), "Data TLB misses on reads"},
    {"dTLB-stores", NULL, NULL, CACHE(DTLB, WRITE, ACCESS), "Data TLB lookups for writes"},
    {"dTLB-store-misses", NULL, NULL, CACHE(DTLB, WRITE, MISS), "Data TLB misses on writes"},
    {"dTLB-prefetches", NULL, NULL, CACHE(DTLB, PREFETCH, ACCESS),
     "Data TLB lookups for prefetches"},
    {"dTLB-prefetch-misses", NULL, NULL, CACHE(DTLB, PREFETCH, MISS),
     "Data TLB misses on prefetches"},
    {"iTLB-loads", NULL, NULL, CACHE(ITLB, READ, ACCESS), "Instruction TLB lookups"},
    {"iTLB-load-misses", NULL, "PAPI_TLB_IM", CACHE(ITLB, READ, MISS), "Instruction TLB misses"},
    {"branch-loads", NULL, NULL, CACHE(BPU, READ, ACCESS), "Branch predictor lookups"},
    {"branch-load-misses", NULL, NULL, CACHE(BPU, READ, MISS), "Branch predictor misses"},
    {"node-loads", NULL, NULL, CACHE(NODE, READ, ACCESS), "Reads from memory"},
    {"node-load-misses", NULL, NULL, CACHE(NODE, READ, MISS),
     "Reads from another NUMA node's memory"},
    {"node-stores", NULL, NULL, CACHE(NODE, WRITE, ACCESS), "Writes to memory"},
    {"node-store-misses", NULL, NULL, CACHE(NODE, WRITE, MISS),
     "Writes to another NUMA node's memory"},
    {"node-prefetches", NULL, NULL, CACHE(NODE, PREFETCH, ACCESS), "Prefetches from memory"},
    {"node-prefetch-misses", NULL, NULL, CACHE(NODE, PREFETCH, MISS),
     "Prefetches from another NUMA node's memory"},

    {"task-clock", NULL, NULL, SOFTWARE(TASK_CLOCK), "Time for which the measured tasks ran"},
    {"cpu-clock", NULL, NULL, SOFTWARE(CPU_CLOCK), "Time by each CPU's own clock"},
    {"page-faults", "faults", NULL, SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", NULL, NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
    {"context-switches", "cs", NULL, SOFTWARE(CONTEXT_SWITCHES), "Times that a task left its CPU"},
    {"cpu-migrations", "migrations", NULL, SOFTWARE(CPU_MIGRATIONS),
     "Times that a task moved to another CPU"},
    {"cgroup-switches", NULL, NULL, SOFTWARE(CGROUP_SWITCHES),
     "Context switches into another cgroup"},
    {"alignment-faults", NULL, NULL, SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel mended"},
    {"emulation-faults", NULL, NULL, SOFTWARE(EMULATION_FAULTS),
     "Instructions that the kernel emulated"},
    {"dummy", NULL, NULL, SOFTWARE(DUMMY), "Counts nothing; carries records of mappings and tasks"},
    {"bpf-output", NULL, NULL, SOFTWARE(BPF_OUTPUT), "Carries the output of BPF programs"},

    {"duration_time", NULL, NULL, TOOL(DURATION_TIME), "Wall-clock time"},
    {"user_time", NULL, NULL, TOOL(USER_TIME), "CPU time in user mode"},
    {"system_time", NULL, NULL, TOOL(SYSTEM_TIME), "CPU time in the kernel"},
    {0},
};

/* A cache event is CACHE[-OPERATION][-RESULT], and each part has several spellings. The place of a
 * row is the kernel's number for it; a spelling comes before any that it starts with. */
typedef const char *const spellings[5];

static spellings caches[] = {
    {"L1-dcache", "L1-data", "l1-d", "l1d"},
    {"L1-icache", "L1-instruction", "l1-i", "l1i"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static spellings operations[] = {
    {"loads", "load", "read"},
    {"stores", "store", "write"},
    {"prefetches", "prefetch", "speculative-read", "speculative-load"},
};
static spellings results[] = {
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
};

/* Takes one part and the dash after it. Returns its number, or -1. */
static int take_part(const char **at, spellings *rows, size_t row_count)
{
    for (size_t row = 0; row < row_count; row++)
        for (const char *const *word = rows[row]; *word; word++) {
            size_t length = strlen(*word);
            if (strncasecmp(*at, *word, length) != 0)
                continue;
            const char *end = *at + length;
            if (*end && (*end != '-' || !end[1]))
                continue;
            *at = end + (*end == '-');
            return (int)row;
        }
    return -1;
}

static const struct generic_event *find_cache_event(const char *name)
{
    int cache = take_part(&name, caches, COUNT_OF(caches));
    if (cache < 0)
        return NULL;
    int operation = take_part(&name, operations, COUNT_OF(operations));
    int result = take_part(&name, results, COUNT_OF(results));
    if (operation < 0)
        operation = take_part(&name, operations, COUNT_OF(operations));
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HW_CACHE,
        .config = (unsigned)(cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16),
    };
    return *name ? NULL : generic_of(&attr);
}

static bool is_named(const char *known, const char *name)
{
    return known && strcasecmp(known, name) == 0;
}

const struct generic_event *generic_find(const char *name)
{
    for (const struct generic_event *event = generic_events; event->name; event++)
        if (is_named(event->name, name) || is_named(event->other_name, name) ||
            is_named(event->papi_name, name))
            return event;
    return find_cache_event(name);
}

const struct generic_event *generic_of(const struct perf_event_attr *attr)
{
    uint64_t config = attr->type == PERF_TYPE_SOFTWARE ? attr->config : (uint32_t)attr->config;
    for (const struct generic_event *event = generic_events; event->name; event++)
        if (event->kind != EVENT_TOOL && event->type == attr->type && event->config == config)
            return event;
    return NULL;
}

const char *generic_unit(const struct generic_event *event)
{
    bool clock = event->kind == EVENT_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                   event->config == PERF_COUNT_SW_TASK_CLOCK);
    return clock || event->kind == EVENT_TOOL ? "ns" : "";
}
