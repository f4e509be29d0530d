#include "event/names.h"

#include <ctype.h>

#include "event/mnemonics.h"
#include "event/netburst.h"
#include "event/pfm.h"

static struct definition definition_of(const struct pmu_alias *alias)
{
    return (struct definition){alias->name, alias->terms, alias->unit, alias->scale, "", "sysfs"};
}

static int catalog_definitions(const struct names *names, struct pmu *pmu,
                               const struct definition **definitions, size_t *count,
                               struct tacho_error *error)
{
    *count = 0;
    return names->vendor ? names->vendor->definitions(names->vendor, pmu, definitions, count, error)
                         : 0;
}

bool names_equal(const char *known, const char *typed)
{
    for (; *known && *typed; known++, typed++)
        if (tolower((unsigned char)*known) != tolower((unsigned char)*typed) &&
            !(*known == '.' && *typed == ':'))
            return false;
    return *known == *typed;
}

static int find_in_catalog(const struct names *names, struct pmu *pmu, const char *name,
                           struct definition *found, struct tacho_error *error)
{
    const struct definition *definitions = NULL;
    size_t count;
    int code = catalog_definitions(names, pmu, &definitions, &count, error);
    for (size_t i = 0; code == 0 && i < count; i++)
        if (names_equal(definitions[i].name, name)) {
            *found = definitions[i];
            return 1;
        }
    return code;
}

int names_find(const struct names *names, enum name_sources sources, struct pmu *pmu,
               const char *name, struct definition *found, struct tacho_error *error)
{
    const struct pmu_alias *alias = pmu && sources & NAMES_SYSFS ? pmu_alias(pmu, name) : NULL;
    if (alias) {
        *found = definition_of(alias);
        return 1;
    }
    int code = sources & NAMES_CATALOG ? find_in_catalog(names, pmu, name, found, error) : 0;
    if (code != 0 || !(sources & NAMES_BUILT_IN) || (pmu && !pmu->core))
        return code;
    if (pmu_is_netburst(pmu))
        return netburst_find(names, name, found, error);
    return mnemonics_find(names, name, found) ?: pfm_names_find(names, pmu, name, found, error);
}

int names_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                void *context, struct tacho_error *error)
{
    size_t count = 0;
    const struct pmu_alias *aliases = pmu ? pmu_aliases(pmu, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        struct definition definition = definition_of(&aliases[i]);
        visit(context, pmu, &definition);
    }

    const struct definition *definitions = NULL;
    int code = catalog_definitions(names, pmu, &definitions, &count, error);
    if (code < 0)
        return code;
    for (size_t i = 0; i < count; i++)
        visit(context, pmu, &definitions[i]);

    if (pmu_is_netburst(pmu)) {
        netburst_visit(names, pmu, visit, context);
    } else if (!pmu || pmu->core) {
        mnemonics_visit(names, pmu, visit, context);
        pfm_names_visit(names, pmu, visit, context);
    }
    return names->arena->exhausted ? fail_no_memory(error) : 0;
}

int names_visit_all(const struct names *names, definition_visitor *visit, void *context,
                    struct tacho_error *error)
{
    size_t count;
    machine_core_pmus(names->machine, &count);
    int code = count ? 0 : names_visit(names, NULL, visit, context, error);
    struct pmu *const *pmus = machine_pmus(names->machine, &count);
    for (size_t i = 0; code == 0 && i < count; i++)
        code = names_visit(names, pmus[i], visit, context, error);
    return code;
}
