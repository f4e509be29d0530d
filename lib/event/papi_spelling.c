#include "event/papi_spelling.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/parse.h"

/* Components, and libpfm4's tables of the kernel's own names. */
static const char *const prefixes[] = {
    "perf_event:::", "perf_event_uncore:::", "perf::", "perf_raw::"};

static const char *const synonyms[][2] = {
    {"ix86arch::UNHALTED_CORE_CYCLES", "cycles"},
    {"ix86arch::INSTRUCTION_RETIRED", "instructions"},
    {"ix86arch::UNHALTED_REFERENCE_CYCLES", "ref-cycles"},
    {"ix86arch::LLC_REFERENCES", "cache-references"},
    {"ix86arch::LLC_MISSES", "cache-misses"},
    {"ix86arch::BRANCH_INSTRUCTIONS_RETIRED", "branches"},
    {"ix86arch::MISPREDICTED_BRANCH_RETIRED", "branch-misses"},
    {"rapl::RAPL_ENERGY_PKG", "energy-pkg"},
    {"rapl::RAPL_ENERGY_CORES", "energy-cores"},
    {"rapl::RAPL_ENERGY_DRAM", "energy-ram"},
    {"rapl::RAPL_ENERGY_GPU", "energy-gpu"},
    {"rapl::RAPL_ENERGY_PSYS", "energy-psys"},
    {"amd64_rapl::RAPL_ENERGY_PKG", "energy-pkg"},
};

/* Those from u to mh come in families, of which an event counts some. */
enum qualifier { USER, KERNEL, HYPERVISOR, GUEST, HOST, EXCL, PINNED, PRECISE, PERIOD, FREQ, NONE };

static const struct {
    const char *name;
    char letter;
    uint64_t most;
} qualifiers[NONE] = {
    {"u", 'u', 1},          {"k", 'k', 1},       {"h", 'h', 1},
    {"mg", 'G', 1},         {"mh", 'H', 1},      {"excl", 'e', 1},
    {"pinned", 'D', 1},     {"precise", 'p', 3}, {"period", 0, INT64_MAX},
    {"freq", 0, INT64_MAX},
};

struct qualified_name {
    char name[EVENT_NAME_MAX + 1];
    bool given[NONE];
    uint64_t values[NONE];
};

static bool take_prefix(const char **text, const char *prefix)
{
    bool found = strncasecmp(*text, prefix, strlen(prefix)) == 0 && (*text)[strlen(prefix)];
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* Moves each :QUALIFIER=VALUE out of the head, and keeps the rest as the name. */
static int take_qualifiers(const struct event_source *source, struct token head,
                           struct qualified_name *r)
{
    for (const char *at = head.text, *end; *at; at = end) {
        end = strchrnul(at + 1, ':');
        const char *equals = *at == ':' ? memchr(at, '=', (size_t)(end - at)) : NULL;
        enum qualifier which = equals ? USER : NONE;
        while (which < NONE && (strlen(qualifiers[which].name) != (size_t)(equals - at - 1) ||
                                strncasecmp(qualifiers[which].name, at + 1, equals - at - 1) != 0))
            which++;
        if (which == NONE) {
            strncat(r->name, at, (size_t)(end - at));
            continue;
        }
        const char *value = arena_text(source->arena, equals + 1, (size_t)(end - equals - 1));
        if (!value || !text_to_u64(value, &r->values[which]) ||
            r->values[which] > qualifiers[which].most)
            return fail_at(source, head.at + (size_t)(equals + 1 - head.text), -EINVAL,
                           "%s takes a number from 0 to %llu", qualifiers[which].name,
                           (unsigned long long)qualifiers[which].most);
        r->given[which] = true;
    }
    return 0;
}

/* Those that are on; or, if some are only switched off, the others. False if none is left. */
static bool add_family(const struct qualified_name *r, enum qualifier first, enum qualifier last,
                       char *letters)
{
    bool any_given = false, any_on = false;
    for (enum qualifier i = first; i <= last; i++) {
        any_given |= r->given[i];
        any_on |= r->values[i];
    }
    size_t before = strlen(letters);
    for (enum qualifier i = first; any_given && i <= last; i++)
        if (any_on ? r->values[i] : !r->given[i])
            letters[strlen(letters)] = qualifiers[i].letter;
    return !any_given || strlen(letters) > before;
}

/* PERF_COUNT_HW_CACHE_L1D:READ:MISS, less its start. The rest is left in `text`. */
static const struct generic_event *take_cache_event(const char **text)
{
    static const char *const caches[] = {"L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"};
    static const struct {
        const char *mask;
        unsigned bits;
    } masks[] = {{":READ", 0},
                 {":WRITE", PERF_COUNT_HW_CACHE_OP_WRITE << 8},
                 {":PREFETCH", PERF_COUNT_HW_CACHE_OP_PREFETCH << 8},
                 {":ACCESS", 0},
                 {":MISS", PERF_COUNT_HW_CACHE_RESULT_MISS << 16}};
    struct perf_event_attr attr = {.type = PERF_TYPE_HW_CACHE};
    size_t length = strcspn(*text, ":");
    while (attr.config < COUNT_OF(caches) && (strlen(caches[attr.config]) != length ||
                                              strncasecmp(*text, caches[attr.config], length) != 0))
        attr.config++;
    *text += length;
    unsigned masks_taken = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(masks); i++) { /* in either order */
        const char *mask = masks[i % COUNT_OF(masks)].mask;
        if (strcspn(*text + (**text == ':'), ":") + 1 == strlen(mask) &&
            strncasecmp(*text, mask, strlen(mask)) == 0 && masks_taken++ < 2) {
            *text += strlen(mask);
            attr.config |= masks[i % COUNT_OF(masks)].bits;
        }
    }
    return masks_taken ? generic_of(&attr) : NULL;
}

static bool is_name(const char *text, const char *name)
{
    return strncasecmp(text, name, strlen(name)) == 0 && strchr(":", text[strlen(name)]);
}

/* perf's name for the start of `text`, which is taken; or "". */
static const char *take_synonym(const char **text)
{
    for (const struct generic_event *event = generic_events; event->name; event++)
        if (event->constant && is_name(*text, event->constant)) {
            *text += strlen(event->constant);
            return event->name;
        }
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (is_name(*text, synonyms[i][0])) {
            *text += strlen(synonyms[i][0]);
            return synonyms[i][1];
        }
    const char *rest = *text;
    const struct generic_event *cache =
        take_prefix(&rest, "PERF_COUNT_HW_CACHE_") ? take_cache_event(&rest) : NULL;
    *text = cache ? rest : *text;
    return cache ? cache->name : "";
}

int papi_respell(const struct event_source *source, const struct written_event *written,
                 struct respelled *out)
{
    struct qualified_name r = {0};
    int code = take_qualifiers(source, written->head, &r);
    if (code < 0)
        return code;
    const char *rest = r.name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        take_prefix(&rest, prefixes[i]);
    const char *synonym = take_synonym(&rest);
    if (!*synonym && text_equal(rest, written->head.text))
        return 0;

    char letters[16] = "", term[48] = "";
    if (!add_family(&r, USER, HYPERVISOR, letters) || !add_family(&r, GUEST, HOST, letters))
        return fail_at(source, written->head.at, -EINVAL, "this leaves no mode to count in");
    for (enum qualifier i = EXCL; i <= PRECISE; i++)
        for (uint64_t n = 0; n < r.values[i]; n++)
            letters[strlen(letters)] = qualifiers[i].letter;
    for (enum qualifier i = PERIOD; i <= FREQ; i++)
        if (r.values[i])
            snprintf(term, sizeof term, "/%s=%llu/", qualifiers[i].name,
                     (unsigned long long)r.values[i]);
    out->text = arena_format(source->arena, "%s%s%s%s", synonym, rest, term,
                             written->whole.text + strlen(written->head.text));
    out->modifiers = arena_format(source->arena, "%s", letters);
    return out->text && out->modifiers ? 1 : fail_no_memory(source->error);
}
