#include "event/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "event/machine.h"

enum { SYSFS_VALUE_MAX = 4096 };

static const struct cpus *read_cpus(const struct pmu *pmu, const char *file)
{
    char text[SYSFS_VALUE_MAX];
    struct cpus cpus;
    if (machine_read(pmu->machine, text, sizeof text, PMU_FOLDER "/%s/%s", pmu->name, file) < 0 ||
        !cpus_parse(&cpus, text))
        return NULL;
    return arena_copy(machine_arena(pmu->machine), &cpus, sizeof cpus);
}

struct pmu *pmu_read(struct machine *machine, const char *name)
{
    char text[32];
    uint64_t type;
    if (machine_read(machine, text, sizeof text, PMU_FOLDER "/%s/type", name) < 0 ||
        !text_to_u64(text, &type) || type > UINT32_MAX)
        return NULL;

    struct pmu pmu = {.machine = machine, .name = name, .type = (uint32_t)type};
    pmu.cpus = read_cpus(&pmu, "cpus");
    pmu.core = pmu.cpus || text_equal(name, "cpu");
    if (!pmu.core) {
        pmu.cpus = read_cpus(&pmu, "cpumask");
        /* Arm's profiling extension has a cpumask, yet follows tasks. */
        pmu.cpu_wide = pmu.cpus && !text_starts_with(name, "arm_spe");
    }
    return arena_copy(machine_arena(machine), &pmu, sizeof pmu);
}

static bool name_matches(const char *name, const char *pattern)
{
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
    size_t length = strlen(pattern);
    if (!length || strncasecmp(name, pattern, length) != 0)
        return false;
    const char *rest = name + length;
    if (*rest == '_')
        rest++;
    else if (*rest && isdigit((unsigned char)pattern[length - 1]))
        return false; /* cha_1 is not cha_10 */
    return !*rest || (isdigit((unsigned char)*rest) && !rest[strspn(rest, "0123456789abcdef")]);
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
    static const char uncore[] = "uncore_";
    if (name_matches(pmu->name, pattern))
        return true;
    if (!text_starts_with(pmu->name, uncore))
        return false;
    if (name_matches(pmu->name + strlen(uncore), pattern))
        return true;
    char alias[NAME_MAX];
    return strcasestr(pattern, "type_") &&
           machine_read(pmu->machine, alias, sizeof alias, PMU_FOLDER "/%s/alias", pmu->name) ==
               0 &&
           name_matches(alias, pattern);
}

int pmu_kind_length(const struct pmu *pmu)
{
    const char *number = strrchr(pmu->name, '_');
    bool numbered = !pmu->core && number && isdigit((unsigned char)number[1]) &&
                    !number[1 + strspn(number + 1, "0123456789abcdef")];
    return numbered ? (int)(number - pmu->name) : (int)strlen(pmu->name);
}

bool pmus_are_alike(const struct pmu *a, const struct pmu *b)
{
    int length = pmu_kind_length(a);
    return length == pmu_kind_length(b) && strncmp(a->name, b->name, (size_t)length) == 0;
}

/* "config1:0-7,32-35". The bits are written as a list of CPUs is. */
static bool parse_field(struct pmu_field *field, const char *text)
{
    static const char *const words[PMU_CONFIGS] = {"config:", "config1:", "config2:", "config3:"};
    for (field->word = 0; field->word < PMU_CONFIGS; field->word++) {
        struct cpus bits;
        if (!text_starts_with(text, words[field->word]))
            continue;
        if (!cpus_parse(&bits, text + strlen(words[field->word])) || cpus_next(&bits, 64) >= 0)
            return false;
        field->bits = bits.bits[0];
        return field->bits != 0;
    }
    return false;
}

const struct pmu_field *pmu_fields(struct pmu *pmu, size_t *count)
{
    if (!pmu->fields_read) {
        pmu->fields_read = true;
        struct folder_listing files =
            machine_list(pmu->machine, PMU_FOLDER "/%s/format", pmu->name);
        pmu->fields =
            arena_allocate(machine_arena(pmu->machine), files.count * sizeof *pmu->fields);
        for (size_t i = 0; pmu->fields && i < files.count; i++) {
            struct pmu_field field = {.name = files.names[i]};
            char text[256];
            if (machine_read(pmu->machine, text, sizeof text, PMU_FOLDER "/%s/format/%s", pmu->name,
                             field.name) == 0 &&
                parse_field(&field, text))
                pmu->fields[pmu->field_count++] = field;
        }
    }
    *count = pmu->field_count;
    return pmu->fields;
}

const struct pmu_field *pmu_field(struct pmu *pmu, const char *name)
{
    size_t count;
    const struct pmu_field *fields = pmu_fields(pmu, &count);
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(fields[i].name, name) == 0)
            return &fields[i];
    return NULL;
}

static bool describes_an_alias(const char *file)
{
    return text_ends_with(file, ".scale") || text_ends_with(file, ".unit") ||
           text_ends_with(file, ".per-pkg") || text_ends_with(file, ".snapshot");
}

static void list_aliases(struct pmu *pmu)
{
    if (pmu->aliases_listed)
        return;
    pmu->aliases_listed = true;
    struct folder_listing files = machine_list(pmu->machine, PMU_FOLDER "/%s/events", pmu->name);
    pmu->aliases = arena_allocate(machine_arena(pmu->machine), files.count * sizeof *pmu->aliases);
    for (size_t i = 0; pmu->aliases && i < files.count; i++)
        if (!describes_an_alias(files.names[i]))
            pmu->aliases[pmu->alias_count++].name = files.names[i];
}

/* "" if there is no such file. */
static const char *read_alias_file(struct pmu *pmu, const char *alias, const char *suffix)
{
    char text[SYSFS_VALUE_MAX];
    if (machine_read(pmu->machine, text, sizeof text, PMU_FOLDER "/%s/events/%s%s", pmu->name,
                     alias, suffix) < 0)
        return "";
    return arena_text(machine_arena(pmu->machine), text, strlen(text)) ?: "";
}

/* The program that links us may have chosen a locale with a decimal comma. */
static double parse_scale(const char *text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return 1;
    double scale = strtod_l(text, NULL, plain);
    freelocale(plain);
    return scale > 0 && scale < 1e30 ? scale : 1;
}

static const struct pmu_alias *read_alias(struct pmu *pmu, struct pmu_alias *alias)
{
    if (!alias->terms) {
        alias->terms = read_alias_file(pmu, alias->name, "");
        alias->unit = read_alias_file(pmu, alias->name, ".unit");
        alias->scale = parse_scale(read_alias_file(pmu, alias->name, ".scale"));
    }
    return alias;
}

const struct pmu_alias *pmu_aliases(struct pmu *pmu, size_t *count)
{
    list_aliases(pmu);
    for (size_t i = 0; i < pmu->alias_count; i++)
        read_alias(pmu, &pmu->aliases[i]);
    *count = pmu->alias_count;
    return pmu->aliases;
}

const struct pmu_alias *pmu_alias(struct pmu *pmu, const char *name)
{
    list_aliases(pmu);
    for (size_t i = 0; i < pmu->alias_count; i++)
        if (strcasecmp(pmu->aliases[i].name, name) == 0)
            return read_alias(pmu, &pmu->aliases[i]);
    return NULL;
}

bool pmu_capability(const struct pmu *pmu, const char *name, uint64_t *value)
{
    char text[32];
    return machine_read(pmu->machine, text, sizeof text, PMU_FOLDER "/%s/caps/%s", pmu->name,
                        name) == 0 &&
           text_to_u64(text, value);
}

bool pmu_field_set(const struct pmu_field *field, uint64_t config[PMU_CONFIGS], uint64_t value)
{
    uint64_t spread = 0;
    for (uint64_t bits = field->bits; bits; bits &= bits - 1, value >>= 1)
        if (value & 1)
            spread |= bits & -bits;
    if (value)
        return false;
    config[field->word] = (config[field->word] & ~field->bits) | spread;
    return true;
}

uint64_t pmu_field_get(const struct pmu_field *field, const uint64_t config[PMU_CONFIGS])
{
    uint64_t value = 0, place = 1;
    for (uint64_t bits = field->bits; bits; bits &= bits - 1, place <<= 1)
        if (config[field->word] & bits & -bits)
            value |= place;
    return value;
}
