#include "devices.h"

#include "errors.h"
#include "facts.h"
#include "hardware.h"

int cpu_type;

/* Gives the one type, and at the next call the end. */
int PAPI_enum_dev_type(int modifier, void **handle)
{
    static THREAD_LOCAL bool was_given;
    bool has_cpus = modifier == PAPI_DEV_TYPE_ENUM__FIRST || modifier & PAPI_DEV_TYPE_ENUM__CPU;
    if (!handle || !has_cpus)
        return handle ? fail_because(PAPI_ENOSUPP, "GPUs are not described") : fail(PAPI_EINVAL);
    was_given = modifier == PAPI_DEV_TYPE_ENUM__FIRST || !was_given;
    *handle = was_given ? &cpu_type : NULL;
    return was_given ? PAPI_OK : fail(PAPI_EINVAL);
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value)
{
    if (handle != &cpu_type || !value)
        return fail(PAPI_EINVAL);
    switch (attribute) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        *(int *)value = PAPI_DEV_TYPE_ID__CPU;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        *(int *)value = hardware()->vendor;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        *(int *)value = 1;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        *(const char **)value = hardware()->vendor_string;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        *(const char **)value = "Device Initialized";
        return PAPI_OK;
    default:
        return fail(PAPI_ENOSUPP);
    }
}

/* The attributes run through size, line size, lines and ways, each for L1I, L1D, L2 and L3. */
static int cache_attribute(int number)
{
    static const struct {
        int level, type;
    } caches[] = {{0, PAPI_MH_TYPE_INST},
                  {0, PAPI_MH_TYPE_DATA},
                  {1, PAPI_MH_TYPE_UNIFIED},
                  {2, PAPI_MH_TYPE_UNIFIED}};
    const PAPI_mh_level_t *level = &hardware()->mem_hierarchy.level[caches[number % 4].level];
    for (const PAPI_mh_cache_info_t *cache = level->cache;
         cache < level->cache + PAPI_MH_MAX_LEVELS; cache++)
        if (cache->type == caches[number % 4].type)
            return (int[]){cache->size, cache->line_size, cache->num_lines,
                           cache->associativity}[number / 4];
    return 0;
}

static int node_of_cpu(int cpu)
{
    for (int node = 0; node < hardware()->nnodes; node++)
        if (count_files(NODE_FOLDER "/node%d/cpu%d", node, cpu))
            return node;
    return 0;
}

static int megabytes_of_node(int node)
{
    struct fact first = fact_in(NODE_FOLDER "/node%d/meminfo", node); /* Node 0 MemTotal: 1 kB */
    const char *colon = strchr(first.text, ':');
    return (int)((colon ? strtoll(colon + 1, NULL, 10)
                        : fact_number(fact_named("/proc/meminfo", "MemTotal"))) /
                 1024);
}

/* Negative if there is no such attribute. */
static int cpu_attribute(int id, PAPI_dev_attr_e attribute)
{
    const PAPI_hw_info_t *cpu = hardware();
    if (attribute >= PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE &&
        attribute <= PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC)
        return cache_attribute((int)attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE);
    switch (attribute) {
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
        return cpu->sockets;
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
        return cpu->nnodes;
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
        return cpu->cores;
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
        return cpu->totalcpus;
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
        return cpu->cpuid_family;
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
        return cpu->cpuid_model;
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
        return cpu->cpuid_stepping;
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
        return megabytes_of_node(id);
    case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
        return node_of_cpu(id);
    case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
        return count_files(NODE_FOLDER "/node%d/cpu[0-9]*", id) ?: cpu->ncpu;
    default:
        return -1;
    }
}

int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attribute, void *value)
{
    if (handle != &cpu_type || !value)
        return fail(PAPI_EINVAL);
    if (attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME) {
        *(const char **)value = hardware()->model_string;
        return PAPI_OK;
    }
    int number = cpu_attribute(id, attribute);
    if (number < 0)
        return fail(PAPI_ENOSUPP);
    *(int *)value = number;
    return PAPI_OK;
}
