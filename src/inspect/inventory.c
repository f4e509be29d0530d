#include "inspect/inventory.h"

#include <ctype.h>

#include "event/generic.h"
#include "event/terms.h"
#include "event/tracepoint.h"
#include "support/memory.h"

void inventory_add_generic(struct inventory *inventory)
{
    size_t cores;
    struct pmu *const *core_pmus = machine_core_pmus(inventory->machine, &cores);
    for (const struct generic_event *generic = generic_events; generic->name; generic++) {
        bool hardware = generic->kind == EVENT_HARDWARE, tool = generic->kind == EVENT_TOOL;
        const char *first = generic->other_name ?: "", *second = generic->papi_name ?: "";
        struct pmu *pmu = hardware && cores == 1 ? core_pmus[0] : NULL;
        VEC_PUSH(&inventory->events,
                 (struct named_event){
                     .name = generic->name,
                     .other_names = must_have(arena_format(&inventory->arena, "%s%s%s", first,
                                                           *first && *second ? ", " : "", second)),
                     .description = generic->description,
                     .unit = generic_unit(generic),
                     .kind = generic->kind,
                     .encoded = !tool,
                     .encoding =
                         {
                             .name = generic->name,
                             .pmu_name = pmu        ? pmu->name
                                         : hardware ? "cpu"
                                         : tool     ? "tool"
                                                    : "software",
                             .pmu = pmu,
                             .attr = {.type = generic->type, .config = generic->config},
                         },
                 });
    }
}

int inventory_add_tracepoints(struct inventory *inventory, struct tacho_error *error)
{
    struct tracepoint *all;
    int count = tracepoints_match(inventory->machine, "*", "*", &inventory->arena, &all, error);
    for (int i = 0; i < count; i++)
        VEC_PUSH(&inventory->events,
                 (struct named_event){
                     .name = all[i].name,
                     .other_names = "",
                     .description = "",
                     .unit = "",
                     .kind = EVENT_TRACEPOINT,
                     .encoded = true,
                     .encoding =
                         {
                             .name = all[i].name,
                             .pmu_name = "tracepoint",
                             .source = "tracefs",
                             .attr = {.type = PERF_TYPE_TRACEPOINT, .config = all[i].id},
                         },
                 });
    return MIN(count, 0);
}

/* Of the sources that know one name, only the first is ever used. */
static bool is_new(struct inventory *inventory, const char *pmu_name, const char *name)
{
    char *key = text_format("%s/%s", pmu_name, name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    size_t known = inventory->seen.items.len;
    bool fresh = intern(&inventory->seen, key) == known;
    free(key);
    return fresh;
}

static void add_definition(void *context, struct pmu *pmu, const struct definition *definition)
{
    struct inventory *inventory = context;
    struct named_event event = {
        .name = definition->name,
        .other_names = "",
        .description = definition->description,
        .unit = definition->unit,
        .kind = !pmu || pmu->core ? EVENT_HARDWARE : EVENT_OTHER_PMU,
        .encoding = encoding_on(pmu),
    };
    if (!is_new(inventory, event.encoding.pmu_name, event.name))
        return;
    event.encoding.name = event.name;
    event.encoded =
        terms_apply_definition(definition, (struct term_list){0}, &event.encoding, NULL) == 0;
    VEC_PUSH(&inventory->events, event);
}

int inventory_add_pmu(struct inventory *inventory, struct pmu *pmu, struct tacho_error *error)
{
    VEC_EACH(added, &inventory->pmus)
        if (*added == pmu)
            return 0;
    VEC_PUSH(&inventory->pmus, pmu);
    struct names names = {inventory->machine, inventory->vendor, &inventory->arena};
    return names_visit(&names, pmu, add_definition, inventory, error);
}

int inventory_add_core(struct inventory *inventory, struct tacho_error *error)
{
    size_t count;
    struct pmu *const *pmus = machine_core_pmus(inventory->machine, &count);
    int code = count ? 0 : inventory_add_pmu(inventory, NULL, error);
    for (size_t i = 0; code == 0 && i < count; i++)
        code = inventory_add_pmu(inventory, pmus[i], error);
    return code;
}

void inventory_free(struct inventory *inventory)
{
    VEC_FREE(&inventory->events);
    VEC_FREE(&inventory->pmus);
    interner_free(&inventory->seen);
    arena_free(&inventory->arena);
}
