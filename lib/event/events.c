/* The public face of the names of events. */
#include <stdio.h>
#include <tacho/events.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/names.h"
#include "event/parse.h"
#include "event/pfm_tables.h"

struct tacho_events {
    VEC(struct tacho_event) list;
    struct arena arena;
    struct machine *machine;
};

static const enum tacho_event_kind public_kinds[] = {
    [EVENT_HARDWARE] = TACHO_EVENT_HARDWARE,     [EVENT_SOFTWARE] = TACHO_EVENT_SOFTWARE,
    [EVENT_TRACEPOINT] = TACHO_EVENT_TRACEPOINT, [EVENT_BREAKPOINT] = TACHO_EVENT_BREAKPOINT,
    [EVENT_OTHER_PMU] = TACHO_EVENT_OTHER_PMU,   [EVENT_TOOL] = TACHO_EVENT_TOOL};

static const char *keep_text(struct tacho_events *events, const char *text)
{
    return arena_format(&events->arena, "%s", text ?: "") ?: "";
}

static void keep(struct tacho_events *events, struct tacho_event event)
{
    event.name = keep_text(events, event.name);
    event.description = keep_text(events, event.description);
    event.pmu = keep_text(events, event.pmu);
    event.unit = keep_text(events, event.unit);
    events->arena.exhausted |= !VEC_TRY_PUSH(&events->list, event);
}

static void keep_parsed(struct tacho_events *events, const struct event *event)
{
    struct tacho_event kept = {.name = event->text,
                               .unit = event->unit,
                               .scale = event->scale,
                               .kind = public_kinds[event->kind]};
    if (event->encoding_count) {
        const struct encoding *first = event->encodings;
        const struct generic_event *generic = generic_of(&first->attr);
        bool in_kernel = event->kind == EVENT_TRACEPOINT || encoding_counts_only_in_kernel(first);
        kept.description = generic ? generic->description : first->description;
        kept.pmu = first->pmu_name;
        kept.flags = (generic ? TACHO_EVENT_GENERIC : 0) | (in_kernel ? TACHO_EVENT_IN_KERNEL : 0) |
                     (encoding_is_cpu_wide(first) ? TACHO_EVENT_SHARED : 0) |
                     (event->flags & EVENT_SET_MODES ? TACHO_EVENT_HAS_MODES : 0);
    }
    keep(events, kept);
}

static int add_text(struct tacho_events *events, const char *text, struct tacho_error *error)
{
    struct event_list parsed = {0};
    int result = events_parse(&parsed, text, events->machine, NULL, error);
    VEC_EACH(event, &parsed.events)
        keep_parsed(events, event);
    event_list_free(&parsed);
    return result;
}

/* Several sources may know a name, and the boxes of an uncore unit repeat theirs. */
static bool is_listed(const struct tacho_events *events, const char *name)
{
    VEC_EACH(event, &events->list)
        if (text_equal(event->name, name))
            return true;
    return false;
}

static void add_definition(void *context, struct pmu *pmu, const struct definition *definition)
{
    struct tacho_events *events = context;
    bool core = !pmu || pmu->core;
    char name[EVENT_NAME_MAX];
    if (core)
        snprintf(name, sizeof name, "%s", definition->name);
    else
        snprintf(name, sizeof name, "%.*s/%s/", pmu_kind_length(pmu), pmu->name, definition->name);
    if (generic_find(name) || is_listed(events, name))
        return;
    keep(events, (struct tacho_event){.name = name,
                                      .description = definition->description,
                                      .pmu = pmu ? pmu->name : "cpu",
                                      .unit = definition->unit,
                                      .scale = definition->scale,
                                      .kind = core ? TACHO_EVENT_HARDWARE : TACHO_EVENT_OTHER_PMU,
                                      .flags = pmu && pmu->cpu_wide ? TACHO_EVENT_SHARED : 0});
}

static int add_every_name(struct tacho_events *events, struct tacho_error *error)
{
    int result = 0;
    for (const struct generic_event *event = generic_events; event->name && result == 0; event++)
        if (event->kind != EVENT_TOOL)
            result = add_text(events, event->name, error);
    struct arena scratch = {0};
    struct names names = {.machine = events->machine, .arena = &scratch};
    result = result ?: names_visit_all(&names, add_definition, events, error);
    arena_free(&scratch);
    return result;
}

/* No text stands for every name. */
static int make_list(struct tacho_events **out, const char *text, struct tacho_error *error)
{
    struct tacho_events *events = calloc(1, sizeof *events);
    int result = events ? machine_borrow(&events->machine, error) : fail_no_memory(error);
    if (result == 0) {
        result = text ? add_text(events, text, error) : add_every_name(events, error);
        machine_give_back(events->machine, result);
    }
    if (result == 0 && events->arena.exhausted)
        result = fail_no_memory(error);
    if (result < 0)
        tacho_events_free(events);
    *out = result < 0 ? NULL : events;
    return result;
}

int tacho_events_list(struct tacho_events **events, struct tacho_error *error)
{
    return make_list(events, NULL, error);
}

int tacho_events_parse(struct tacho_events **events, const char *text, struct tacho_error *error)
{
    return make_list(events, text ?: "", error);
}

size_t tacho_events_size(const struct tacho_events *events)
{
    return events->list.len;
}

const struct tacho_event *tacho_events_at(const struct tacho_events *events, size_t index)
{
    return index < events->list.len ? &events->list.at[index] : NULL;
}

void tacho_events_free(struct tacho_events *events)
{
    if (!events)
        return;
    VEC_FREE(&events->list);
    arena_free(&events->arena);
    free(events);
}

int tacho_core_types(struct tacho_core_type *types, size_t room)
{
    struct machine *machine;
    int result = machine_borrow(&machine, NULL);
    if (result < 0)
        return result;
    size_t count;
    struct pmu *const *cores = machine_core_pmus(machine, &count);
    const struct cpu_identity *cpu = machine_cpu(machine);
    bool id_tells = count == 1 || cpu->vendor == CPU_INTEL; /* or it is of one core type only */
    for (size_t i = 0; i < MIN(count, room); i++) {
        const char *model = id_tells ? pfm_table_for(cpu, cores[i]->name) : NULL;
        types[i] = (struct tacho_core_type){0};
        snprintf(types[i].pmu, sizeof types[i].pmu, "%s", cores[i]->name);
        snprintf(types[i].model, sizeof types[i].model, "%s", model ?: "");
    }
    machine_give_back(machine, 0);
    return (int)count;
}
