#include "profile/events.h"

#include "base/text.h"
#include "event/user_probe.h"
#include "profile/core_types.h"
#include "stack/walker.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_on_several_core_types(const struct header *header, const char *name)
{
    if (names_a_core_type(name))
        VEC_EACH(other, &header->events)
            if (differ_in_core_type(name, other->name))
                return true;
    return false;
}

/* A generic event names its PMU in the upper half of its config. */
static uint32_t pmu_of(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return is_generic ? (uint32_t)(attr->config >> 32) : attr->type;
}

/* A fault or a tracepoint knows its instruction; an interrupt comes later. */
static bool skids(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK;
    return attr->type != PERF_TYPE_TRACEPOINT && attr->type != PERF_TYPE_BREAKPOINT &&
           attr->precise_ip < 2;
}

static struct event_role role_of(const struct event_numbers *numbers, size_t index)
{
    return index < numbers->waits->roles.len ? numbers->waits->roles.at[index]
                                             : (struct event_role){0};
}

/* Its samples come as another event's, or not at all. */
static bool is_absorbed(const struct event_numbers *numbers, size_t index)
{
    struct event_role role = role_of(numbers, index);
    return numbers->reading != WAITS_AS_RECORDED &&
           (role.is_wakeup || (role.is_stretch && role.state == THREAD_ON_CPU));
}

static uint32_t event_of(struct event_numbers *numbers, struct profile *profile,
                         const struct header *header, size_t index)
{
    const struct recorded_event *recorded = &header->events.at[index];
    const struct perf_event_attr *attr = &recorded->attr;
    char *merged = !numbers->core_types_apart && is_on_several_core_types(header, recorded->name)
                       ? name_on_all_core_types(recorded->name)
                       : NULL;
    struct event_role role = role_of(numbers, index);
    bool is_wall_time =
        numbers->reading == WAITS_IN_WALL_TIME && numbers->waits->has_cpu_time && role.state;
    const char *name = profile_keep_text(profile, is_wall_time ? WALL_TIME_EVENT : merged ?: recorded->name);
    if (merged || attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        numbers->list.at[index].core_pmu = pmu_of(attr);
    free(merged);
    uint64_t *known = map_at(&numbers->of_name, (uintptr_t)name);
    if (!*known) {
        bool in_ns = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
                     is_software(attr, PERF_COUNT_SW_TASK_CLOCK) || role.is_stretch || is_wall_time;
        VEC_PUSH(&profile->events, {.name = name,
                                    .in_ns = in_ns,
                                    .frequency = attr->freq ? attr->sample_freq : 0,
                                    .is_wall_time = is_wall_time,
                                    .is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT,
                                    .is_call = text_starts_with(name, CALL_PREFIX)});
        *known = profile->events.len;
    }
    profile->has_waits |= role.is_stretch;
    profile->events.at[*known - 1].has_waits |= role.is_stretch;
    profile->events.at[*known - 1].knows_run_queue |= role.state == THREAD_RUNNABLE;
    profile->events.at[*known - 1].skids |= skids(attr);
    profile->events.at[*known - 1].has_stacks |= attr_has_stacks(attr);
    profile->events.at[*known - 1].lacks_stacks |= !attr_has_stacks(attr);
    profile->events.at[*known - 1].has_periods = true;
    numbers->lacks_cpus |= !(attr->sample_type & PERF_SAMPLE_CPU);
    return (uint32_t)*known - 1;
}

/* An event that only tracks mappings is left out, unless it turns out to have samples. */
void event_numbers_update(struct event_numbers *numbers, struct profile *profile,
                          const struct header *header, const struct backlog *backlog)
{
    for (size_t i = numbers->of_name.len; i < profile->events.len; i++) /* of earlier recordings */
        *map_at(&numbers->of_name, (uintptr_t)profile->events.at[i].name) = i + 1;
    for (size_t i = numbers->list.len; i < header->events.len; i++) {
        bool tracks = i && is_software(&header->events.at[i].attr, PERF_COUNT_SW_DUMMY);
        VEC_PUSH(&numbers->list, {.in_profile = PROFILE_NONE});
        if (!tracks && !is_absorbed(numbers, i))
            numbers->list.at[i].in_profile = event_of(numbers, profile, header, i);
    }
    VEC_EACH(recorded, &backlog->events) {
        struct event_number *number = &numbers->list.at[*recorded];
        number->is_sampled = true;
        if (number->in_profile == PROFILE_NONE)
            number->in_profile = event_of(numbers, profile, header, *recorded);
    }
}

void note_repeated_events(const struct event_numbers *numbers, const struct profile *profile,
                          const char *recording, struct notes *notes)
{
    struct map seen = {0};
    VEC_EACH(number, &numbers->list) {
        uint64_t identity = (uint64_t)number->core_pmu << 32 | number->in_profile;
        if (!number->is_sampled || profile->events.at[number->in_profile].is_wall_time ||
            (*map_at(&seen, identity))++ != 1)
            continue;
        const char *name = profile->events.at[number->in_profile].name;
        notes_add_on(notes, NOTE_CAVEAT, "repeated-event", name,
                     "%s has several events named %s. Their samples are added up, so the same "
                     "work may count more than once.",
                     recording, name);
    }
    map_free(&seen);
}

void event_numbers_free(struct event_numbers *numbers)
{
    VEC_FREE(&numbers->list);
    map_free(&numbers->of_name);
}
