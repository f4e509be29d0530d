#include "event/event.h"

void event_list_free(struct event_list *list)
{
    VEC_FREE(&list->events);
    arena_free(&list->arena);
    list->groups = 0;
}

bool event_is(const struct event *event, uint32_t type, uint64_t config)
{
    if (!event->encoding_count)
        return false;
    const struct perf_event_attr *attr = &event->encodings[0].attr;
    bool names_its_pmu = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    return attr->type == type && (names_its_pmu ? (uint32_t)attr->config : attr->config) == config;
}

void attr_load_config(const struct perf_event_attr *attr, uint64_t config[PMU_CONFIGS])
{
    config[0] = attr->config;
    config[1] = attr->config1;
    config[2] = attr->config2;
#ifdef PERF_ATTR_SIZE_VER8
    config[3] = attr->config3;
#else
    config[3] = 0;
#endif
}

bool attr_store_config(struct perf_event_attr *attr, const uint64_t config[PMU_CONFIGS])
{
    attr->config = config[0];
    attr->config1 = config[1];
    attr->config2 = config[2];
#ifdef PERF_ATTR_SIZE_VER8
    attr->config3 = config[3];
    return true;
#else
    return config[3] == 0;
#endif
}

struct encoding encoding_on(struct pmu *pmu)
{
    if (!pmu)
        return (struct encoding){.pmu_name = "cpu", .attr.type = PERF_TYPE_RAW};
    return (struct encoding){.pmu_name = pmu->name, .pmu = pmu, .attr.type = pmu->type};
}

bool encoding_counts_only_in_kernel(const struct encoding *encoding)
{
    uint64_t config = encoding->attr.config;
    return encoding->attr.type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
            config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

bool encoding_is_clock(const struct encoding *encoding)
{
    uint64_t config = encoding->attr.config;
    return encoding->attr.type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_TASK_CLOCK || config == PERF_COUNT_SW_CPU_CLOCK);
}
