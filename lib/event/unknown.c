#include "event/unknown.h"

#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "event/generic.h"
#include "event/pfm_library.h"
#include "event/terms.h"
#include "event/tracepoint.h"

static void offer_definition(void *spelling, struct pmu *pmu UNUSED,
                             const struct definition *definition)
{
    spelling_offer(spelling, definition->name);
}

static void offer_generic_names(struct spelling *spelling)
{
    for (const struct generic_event *event = generic_events; event->name; event++) {
        spelling_offer(spelling, event->name);
        if (event->other_name)
            spelling_offer(spelling, event->other_name);
        if (event->papi_name)
            spelling_offer(spelling, event->papi_name);
    }
}

static bool has_core_pmu(struct machine *machine)
{
    size_t count;
    machine_core_pmus(machine, &count);
    return count > 0;
}

static void advise_on_event(const struct names *names, const char *name, struct tacho_error *error)
{
    struct spelling spelling = {.typed = name};
    offer_generic_names(&spelling);
    if (!spelling.nearest[0] || spelling.distance > 1)
        names_visit_all(names, offer_definition, &spelling, NULL);

    if (strncasecmp(name, "PAPI_", 5) == 0)
        error_remedy(error,
                     "Only the presets that equal a generic event are known; see: tacho list PAPI");
    else if (spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else if (names->vendor && names->vendor->gap)
        error_remedy(error, "%s See tacho list.", names->vendor->gap);
    else if (!has_core_pmu(names->machine))
        error_remedy(error, "This machine exposes no hardware counters, and so none of their "
                            "names. See tacho list and tacho doctor.");
    else if (!pfm_library())
        error_remedy(error, "See tacho list. For the vendor's names, install libpfm4.");
    else if (!names->vendor)
        error_remedy(error, "See tacho list. For more of the vendor's names, give its JSON files "
                            "with --events-dir.");
    else
        error_remedy(error, "See tacho list.");
}

int unknown_event(const struct event_source *source, const struct names *names, struct token name)
{
    size_t digits = strspn(name.text + 1, "0123456789abcdefABCDEF");
    if (name.text[0] == 'r' && digits > 16 && !name.text[1 + digits])
        return fail_at(source, name.at, -EINVAL, "this raw code is too wide: it may have 64 bits");
    int code = fail_at(source, name.at, -ENOENT, "no event is named '%.100s'", name.text);
    if (source->error)
        advise_on_event(names, name.text, source->error);
    return code;
}

int unknown_tracepoint(const struct event_source *source, const struct names *names,
                       struct token name)
{
    struct spelling spelling = {.typed = name.text};
    struct tracepoint *all;
    int count =
        source->error ? tracepoints_match(names->machine, "*", "*", names->arena, &all, NULL) : 0;
    for (int i = 0; i < count; i++)
        spelling_offer(&spelling, all[i].name);

    int code =
        fail_at(source, name.at, -ENOENT, "no event or tracepoint matches '%.100s'", name.text);
    if (spelling.nearest[0])
        error_remedy(source->error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(source->error, "See tacho list, and tacho list tracepoint.");
    return code;
}

int unknown_pmu(const struct event_source *source, const struct names *names, struct token name)
{
    struct spelling spelling = {.typed = name.text};
    size_t count;
    struct pmu *const *pmus = machine_pmus(names->machine, &count);
    for (size_t i = 0; i < count; i++)
        spelling_offer(&spelling, pmus[i]->name);
    offer_generic_names(&spelling);

    int code = fail_at(source, name.at, -ENOENT, "no PMU or event is named '%.100s'", name.text);
    pmus = machine_core_pmus(names->machine, &count);
    bool means_core = strcasecmp(name.text, "cpu") == 0 || strncasecmp(name.text, "cpu_", 4) == 0;
    if (means_core && count == 0)
        error_remedy(source->error, "This machine exposes no hardware counters. See tacho doctor.");
    else if (means_core && count == 1)
        error_remedy(source->error, "The core PMU here is %s.", pmus[0]->name);
    else if (means_core)
        error_remedy(source->error, "This CPU has a PMU for each core type, such as %s and %s.",
                     pmus[0]->name, pmus[1]->name);
    else if (spelling.nearest[0])
        error_remedy(source->error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(source->error, "Run tacho doctor for a list of the PMUs.");
    return code;
}

int unknown_term(const struct event_source *source, const struct names *names, struct pmu *pmu,
                 const struct event_term *term)
{
    struct spelling spelling = {.typed = term->name.text};
    if (source->error && !term->value.text) {
        if (pmu->core)
            offer_generic_names(&spelling);
        names_visit(names, pmu, offer_definition, &spelling, NULL);
    }
    return term_refuse(source, term, pmu, spelling.nearest);
}
