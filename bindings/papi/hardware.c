#include "hardware.h"

#include <pthread.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "facts.h"

static PAPI_hw_info_t info;

static struct fact cpuinfo(const char *key)
{
    return fact_named("/proc/cpuinfo", key);
}

/* In a list such as 0-3,8-11. */
static int count_cpus(struct fact list)
{
    int count = 0;
    for (char *at = list.text; *at; at += *at != '\0') {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        count += (int)(last - first + 1);
    }
    return count ?: 1;
}

/* A hybrid CPU's cores differ in their threads, so each core and socket is counted by its first
 * CPU. */
static void read_topology(void)
{
    int cores = 0;
    info.totalcpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < info.totalcpus; cpu++) {
        struct fact core = fact_in(CPU_FOLDER "/cpu%d/topology/thread_siblings_list", cpu);
        struct fact socket = fact_in(CPU_FOLDER "/cpu%d/topology/core_siblings_list", cpu);
        cores += *core.text && fact_number(core) == cpu;
        info.sockets += *socket.text && fact_number(socket) == cpu;
        info.threads = info.threads > count_cpus(core) ? info.threads : count_cpus(core);
    }
    info.sockets = info.sockets ?: 1;
    info.cores = (cores ?: info.totalcpus) / info.sockets;
    info.nnodes = count_files(NODE_FOLDER "/node[0-9]*") ?: 1;
    info.ncpu = info.totalcpus / info.nnodes ?: 1;
}

#if defined(__x86_64__)

static void read_identity(void)
{
    SET_TEXT(info.vendor_string, cpuinfo("vendor_id").text);
    SET_TEXT(info.model_string, cpuinfo("model name").text);
    info.vendor = strcmp(info.vendor_string, "GenuineIntel") == 0   ? PAPI_VENDOR_INTEL
                  : strcmp(info.vendor_string, "AuthenticAMD") == 0 ? PAPI_VENDOR_AMD
                                                                    : PAPI_VENDOR_UNKNOWN;
    info.cpuid_family = (int)fact_number(cpuinfo("cpu family"));
    info.cpuid_model = (int)fact_number(cpuinfo("model"));
    info.cpuid_stepping = (int)fact_number(cpuinfo("stepping"));

    enum { HYPERVISOR_BIT = 31, HYPERVISOR_LEAF = 0x40000000 };
    unsigned ignored, name[3];
    __cpuid(1, ignored, name[0], name[1], name[2]);
    if (!(info.virtualized = (int)(name[1] >> HYPERVISOR_BIT)))
        return;
    __cpuid(HYPERVISOR_LEAF, ignored, name[0], name[1], name[2]);
    memcpy(info.virtual_vendor_string, name, sizeof name);
}

#else

static void read_identity(void)
{
    info.vendor = (int)fact_number(cpuinfo("CPU implementer"));
    info.cpuid_family = (int)fact_number(cpuinfo("CPU architecture"));
    info.cpuid_model = (int)fact_number(cpuinfo("CPU part"));
    info.cpuid_stepping = (int)fact_number(cpuinfo("CPU variant"));
    if (info.vendor == PAPI_VENDOR_ARM_ARM)
        SET_TEXT(info.vendor_string, "ARM_ARM");
    else
        snprintf(info.vendor_string, sizeof info.vendor_string, "ARM_%#x", info.vendor);
    snprintf(info.model_string, sizeof info.model_string, "ARMv%d part %#x", info.cpuid_family,
             info.cpuid_model);
}

#endif

static void read_speed(void)
{
    int now = (int)fact_number(cpuinfo("cpu MHz"));
    info.cpu_max_mhz =
        (int)(fact_number(fact_in(CPU_FOLDER "/cpu0/cpufreq/cpuinfo_max_freq")) / 1000) ?: now;
    info.cpu_min_mhz =
        (int)(fact_number(fact_in(CPU_FOLDER "/cpu0/cpufreq/cpuinfo_min_freq")) / 1000) ?: now;
    info.clock_mhz = info.cpu_max_mhz;
    info.mhz = (float)info.cpu_max_mhz;
}

static struct fact cache_fact(int index, const char *name)
{
    return fact_in(CPU_FOLDER "/cpu0/cache/index%d/%s", index, name);
}

static void read_caches(void)
{
    PAPI_mh_info_t *memory = &info.mem_hierarchy;
    int used[PAPI_MAX_MEM_HIERARCHY_LEVELS] = {0}, level;
    for (int index = 0; (level = (int)fact_number(cache_fact(index, "level"))) > 0; index++) {
        if (level > PAPI_MAX_MEM_HIERARCHY_LEVELS || used[level - 1] == PAPI_MH_MAX_LEVELS)
            continue;
        PAPI_mh_cache_info_t *cache = &memory->level[level - 1].cache[used[level - 1]++];
        char type = *cache_fact(index, "type").text;
        cache->type = type == 'D'   ? PAPI_MH_TYPE_DATA
                      : type == 'I' ? PAPI_MH_TYPE_INST
                                    : PAPI_MH_TYPE_UNIFIED;
        cache->size = (int)fact_number(cache_fact(index, "size")) * 1024;
        cache->line_size = (int)fact_number(cache_fact(index, "coherency_line_size"));
        cache->num_lines = cache->line_size ? cache->size / cache->line_size : 0;
        cache->associativity = (int)fact_number(cache_fact(index, "ways_of_associativity"));
        memory->levels = level > memory->levels ? level : memory->levels;
    }
}

static void read_hardware(void)
{
    read_topology();
    read_identity();
    info.model = info.cpuid_model;
    info.revision = (float)info.cpuid_stepping;
    read_speed();
    read_caches();
}

const PAPI_hw_info_t *hardware(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_hardware);
    return &info;
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    return library_level ? hardware() : NULL;
}
