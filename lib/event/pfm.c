#include "event/pfm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "event/parse.h"
#include "event/pfm_library.h"
#include "event/pfm_tables.h"

enum { NAME_SIZE = EVENT_NAME_MAX + 64 };

/* AMD's guest and host bits are the kernel's to set, like X86_CONTROL_BITS. */
#define AMD_CONTROL_BITS UINT64_C(0x30000000000)
#define ARM_EVENT_BITS UINT64_C(0xffff)

struct pfm_table {
    pfm_pmu_info_t info;
    bool stands_in; /* the core is the same, but what lies beyond it is not */
};

/* With a NULL name, the one that libpfm4 has detected. */
static bool find_table(const char *name, pfm_pmu_info_t *info)
{
    /* The library may be newer than its header, and have more than PFM_PMU_MAX. */
    for (int id = 0; id < 2 * PFM_PMU_MAX; id++) {
        *info = (pfm_pmu_info_t){.size = sizeof *info};
        if (pfm_library()->get_pmu_info((pfm_pmu_t)id, info) != PFM_SUCCESS ||
            info->type != PFM_PMU_TYPE_CORE)
            continue;
        if (name ? text_equal(info->name, name) : info->is_present && id != PFM_PMU_INTEL_X86_ARCH)
            return true;
    }
    return false;
}

static bool choose_table(struct machine *machine, const struct pmu *pmu, struct pfm_table *table)
{
    const struct cpu_identity *cpu = machine_cpu(machine);
    bool hybrid = machine_is_hybrid(machine);
    if (!pfm_library())
        return false;
    if (hybrid && cpu->vendor != CPU_INTEL)
        return false; /* the id is that of one core type only */
    const char *name = pfm_table_for(cpu, pmu ? pmu->name : "cpu");
    table->stands_in = false;
    if (name && find_table(name, &table->info))
        return true;
    if (machine_is_live(machine) && !hybrid && find_table(NULL, &table->info))
        return true;
    table->stands_in = true;
    return name && pfm_stand_in(name) && find_table(pfm_stand_in(name), &table->info);
}

struct encoded {
    uint64_t config, config1;
    int index; /* of its event in libpfm4 */
};

/* Returns libpfm4's code. */
static int encode(const struct names *names, const struct pfm_table *table, const char *name,
                  struct encoded *out)
{
    char qualified[NAME_SIZE];
    snprintf(qualified, sizeof qualified, "%s::%s", table->info.name, name);
    uint64_t codes[8] = {0};
    pfm_pmu_encode_arg_t request = {
        .codes = codes, .count = COUNT_OF(codes), .size = sizeof request};
    int code =
        pfm_library()->get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &request);
    if (code != PFM_SUCCESS)
        return code;

    enum cpu_vendor vendor = machine_cpu(names->machine)->vendor;
    uint64_t config = codes[0] & (vendor == CPU_ARM ? ARM_EVENT_BITS : ~X86_CONTROL_BITS);
    if (vendor == CPU_AMD)
        config &= ~AMD_CONTROL_BITS;
    *out = (struct encoded){config, request.count > 1 ? codes[1] : 0, request.idx};
    pfm_correct(table->info.name, name, &out->config, &out->config1);
    bool offcore = (uint8_t)config == 0x2a || (uint8_t)config == 0x2b;
    return table->stands_in && offcore ? PFM_ERR_NOTFOUND : PFM_SUCCESS;
}

/* The vendors write EVENT.A.B for what libpfm4 has as EVENT:A_B or as EVENT:A:B. */
static int encode_any_spelling(const struct names *names, const struct pfm_table *table,
                               const char *name, struct encoded *out)
{
    char joined[NAME_SIZE];
    snprintf(joined, sizeof joined, "%s", name);
    char *first_dot = strchr(joined, '.');
    for (char *dot = first_dot; dot; dot = strchr(dot, '.'))
        *dot = dot == first_dot ? ':' : '_';
    int code = encode(names, table, joined, out);
    return code == PFM_SUCCESS || !first_dot ? code : encode(names, table, name, out);
}

static struct definition define(const struct names *names, const struct pfm_table *table,
                                const char *name, const struct encoded *encoded,
                                const char *description)
{
    return (struct definition){
        .name = name,
        .terms = arena_format(names->arena, "config=0x%" PRIx64 ",config1=0x%" PRIx64,
                              encoded->config, encoded->config1)
                     ?: "",
        .unit = "",
        .scale = 1,
        .description = description ?: "",
        .source = arena_format(names->arena, "libpfm4 (%s)", table->info.name) ?: "",
    };
}

/* That of the mask, if the name ends in one; or else the event's. */
static const char *describe(int index, const char *name)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_library()->get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return NULL;
    const char *separator = strpbrk(name, ".:");
    for (int i = 0; separator && i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_library()->get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK && strcasecmp(mask.name, separator + 1) == 0)
            return mask.desc;
    }
    return event.desc;
}

/* libpfm4's own u, k and h would be lost with the control bits: they are left to the parser. */
static bool has_mode_option(const char *name)
{
    for (const char *at = strpbrk(name, ":."); at; at = strpbrk(at + 1, ":."))
        if (at[1] && strchr("ukhgUKHG", at[1]) && strchr(":.=", at[2]))
            return true;
    return false;
}

static bool is_misuse(int code)
{
    return code == PFM_ERR_UMASK || code == PFM_ERR_ATTR_VAL || code == PFM_ERR_ATTR_SET ||
           code == PFM_ERR_FEATCOMB;
}

int pfm_names_find(const struct names *names, struct pmu *pmu, const char *name,
                   struct definition *found, struct tacho_error *error)
{
    struct pfm_table table;
    if (!choose_table(names->machine, pmu, &table))
        return 0;
    const char *bare = strstr(name, "::");
    if (bare && (strlen(table.info.name) != (size_t)(bare - name) ||
                 strncasecmp(name, table.info.name, strlen(table.info.name)) != 0))
        return 0;
    bare = bare ? bare + 2 : name;
    if (has_mode_option(bare))
        return 0;

    struct encoded encoded;
    int code = encode_any_spelling(names, &table, bare, &encoded);
    if (code == PFM_SUCCESS) {
        *found = define(names, &table, name, &encoded, describe(encoded.index, bare));
        return 1;
    }
    if (code == PFM_ERR_NOMEM)
        return fail_no_memory(error);
    /* A dotted name with an unknown mask is just an unknown name, and gets the nearest one. */
    if (code == PFM_ERR_ATTR ? !strchr(bare, ':') : !is_misuse(code))
        return 0;
    code = fail_with(error, -EINVAL, "libpfm4 cannot encode '%.100s': %s", name,
                     pfm_library()->strerror(code));
    error_remedy(error, "See: tacho list %.*s", (int)strcspn(bare, ".:"), bare);
    return code;
}

struct pfm_walk {
    const struct names *names;
    struct pfm_table table;
    struct pmu *pmu;
    definition_visitor *visit;
    void *context;
};

static void visit_name(const struct pfm_walk *walk, const char *event, const char *mask,
                       const char *description)
{
    char *name = arena_format(walk->names->arena, "%s%s%s", event, mask ? "." : "", mask ?: "");
    struct encoded encoded;
    if (!name || encode_any_spelling(walk->names, &walk->table, name, &encoded) != PFM_SUCCESS)
        return;
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    struct definition definition = define(walk->names, &walk->table, name, &encoded, description);
    walk->visit(walk->context, walk->pmu, &definition);
}

static void visit_event(const struct pfm_walk *walk, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_library()->get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    bool masked = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_library()->get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        masked = true;
        visit_name(walk, event.name, mask.name, mask.desc);
    }
    if (!masked)
        visit_name(walk, event.name, NULL, event.desc);
}

void pfm_names_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                     void *context)
{
    struct pfm_walk walk = {.names = names, .pmu = pmu, .visit = visit, .context = context};
    if (!choose_table(names->machine, pmu, &walk.table))
        return;
    for (int index = walk.table.info.first_event; index != -1;
         index = pfm_library()->get_event_next(index))
        visit_event(&walk, index);
}
