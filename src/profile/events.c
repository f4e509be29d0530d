#include "profile/events.h"

#include "base/text.h"
#include "perfdata/extras.h"
#include "stack/walker.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* On a hybrid CPU, the upper half of a generic event's config names the PMU. */
static uint64_t family_of(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint64_t generic = (uint32_t)attr->config;
    return is_generic && attr->config != generic ? (uint64_t)(attr->type + 1) << 32 | generic : 0;
}

static uint32_t event_of(struct event_numbers *numbers, struct profile *profile,
                         const struct recorded_event *recorded)
{
    const struct perf_event_attr *attr = &recorded->attr;
    const char *name = profile_keep_text(profile, recorded->name);
    uint64_t *known = map_at(&numbers->of_name, (uintptr_t)name);
    if (!*known) {
        bool in_ns = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
                     is_software(attr, PERF_COUNT_SW_TASK_CLOCK) || text_equal(name, OFF_CPU_EVENT);
        VEC_PUSH(&profile->events, {.name = name, .in_ns = in_ns, .family = family_of(attr)});
        *known = profile->events.len;
    }
    profile->events.at[*known - 1].has_stacks |= attr_has_stacks(attr);
    profile->events.at[*known - 1].lacks_stacks |= !attr_has_stacks(attr);
    numbers->lacks_cpus |= !(attr->sample_type & PERF_SAMPLE_CPU);
    return (uint32_t)*known - 1;
}

/* An event that only tracks mappings is left out, unless it turns out to have samples. */
void event_numbers_update(struct event_numbers *numbers, struct profile *profile,
                          const struct header *header, const struct sums *sums)
{
    for (size_t i = numbers->of_name.len; i < profile->events.len; i++) /* of earlier recordings */
        *map_at(&numbers->of_name, (uintptr_t)profile->events.at[i].name) = i + 1;
    for (size_t i = numbers->list.len; i < header->events.len; i++) {
        bool tracks = i && is_software(&header->events.at[i].attr, PERF_COUNT_SW_DUMMY);
        VEC_PUSH(&numbers->list,
                 {.in_profile =
                      tracks ? PROFILE_NONE : event_of(numbers, profile, &header->events.at[i])});
    }
    for (size_t sum = 0; sum < sums->totals.len; sum++) {
        uint32_t recorded = sum_key(sums, sum)->event;
        struct event_number *number = &numbers->list.at[recorded];
        number->is_sampled = true;
        if (number->in_profile == PROFILE_NONE)
            number->in_profile = event_of(numbers, profile, &header->events.at[recorded]);
    }
}

void note_repeated_events(const struct event_numbers *numbers, const struct profile *profile,
                          const char *recording, struct notes *notes)
{
    struct map seen = {0};
    VEC_EACH(number, &numbers->list) {
        if (!number->is_sampled || (*map_at(&seen, number->in_profile))++ != 1)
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
