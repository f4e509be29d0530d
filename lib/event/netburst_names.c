/* From the Pentium 4's names to configs, and back. */
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "event/netburst.h"
#include "event/parse.h"

enum { MASK_BITS = 16, TAG_BITS = 4 };

static const char SOURCE[] = "Pentium 4 tables";
static const char *const TAGS[TAG_BITS] = {"TAG0", "TAG1", "TAG2", "TAG3"};

/* libpfm4's spelling, where it differs from the kernel's. */
static const char *const respellings[][2] = {
    {"uops_type", "uop_type"},
    {"HIT_UC", "HIT_UK"},
    {"TYPE_BIT0", "DEFAULT"},
    {"WCB_FULL_EVICT", "WCB_FULL_EVICTS"},
};

static const char *respell(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(respellings); i++)
        if (strcasecmp(word, respellings[i][0]) == 0)
            return respellings[i][1];
    return word;
}

static int find_word(const char *const *words, int count, const char *word)
{
    for (int i = 0; i < count; i++)
        if (words[i] && strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

static bool set(uint64_t *config, enum netburst_part part, uint64_t value)
{
    uint64_t words[PMU_CONFIGS] = {*config};
    bool fits = pmu_field_set(&netburst_fields[part], words, value);
    *config = words[0];
    return fits;
}

static void add_bit(uint64_t *config, enum netburst_part part, int bit)
{
    set(config, part, netburst_get(*config, part) | 1U << bit);
}

static bool is_replay_event(const struct netburst_event *event)
{
    return text_equal(event->name, "replay_event");
}

static int refuse_word(const struct netburst_event *event, const char *word,
                       struct tacho_error *error)
{
    struct spelling spelling = {.typed = word};
    char masks[256] = "";
    size_t used = 0;
    for (int bit = 0; bit < MASK_BITS; bit++)
        if (event->masks[bit]) {
            spelling_offer(&spelling, event->masks[bit]);
            used += (size_t)snprintf(masks + used, sizeof masks - used, "%s, ", event->masks[bit]);
        }
    int code =
        word[0] ? fail_with(error, -EINVAL, "%s has no mask or option '%.100s'", event->name, word)
                : fail_with(error, -EINVAL, "%s counts nothing without a mask", event->name);
    if (word[0] && spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(error, "It takes %sthr=N, cmpl, e and TAG0 to TAG3.", masks);
    return code;
}

/* Returns 0 if the word is not thr, cmpl or e. Each works only through the comparator. */
static int add_filter(uint64_t *config, char *word, struct tacho_error *error)
{
    static const char *const names[] = {"thr", "cmpl", "e"};
    static const enum netburst_part parts[] = {NETBURST_THRESHOLD, NETBURST_COMPLEMENT,
                                               NETBURST_EDGE};
    char *value_text = word;
    int which = find_word(names, COUNT_OF(names), strsep(&value_text, "="));
    if (which < 0)
        return 0;
    uint64_t value = 1;
    if ((value_text && !text_to_u64(value_text, &value)) || !set(config, parts[which], value))
        return fail_with(error, -EINVAL, "%s must be from 0 to %d", names[which],
                         which == 0 ? 15 : 1);
    if (value || which == 0)
        set(config, NETBURST_COMPARE, 1);
    return 1;
}

static int add_word(const struct netburst_event *event, uint64_t *config, char *word,
                    struct tacho_error *error)
{
    int found = find_word(event->masks, MASK_BITS, respell(word));
    /* libpfm4 calls this event's only mask BOGUS. */
    if (text_equal(event->name, "mispred_branch_retired") && strcasecmp(word, "BOGUS") == 0)
        found = 0;
    if (found >= 0) {
        add_bit(config, NETBURST_MASK, found);
    } else if ((found = find_word(TAGS, TAG_BITS, word)) >= 0) {
        add_bit(config, NETBURST_TAG_VALUE, found);
        set(config, NETBURST_TAG_ENABLE, 1);
    } else if (is_replay_event(event) &&
               (found = find_word(netburst_replay_metrics, NETBURST_REPLAY_METRICS + 1, word)) >=
                   0) {
        if (netburst_get(*config, NETBURST_METRIC))
            return fail_with(error, -EINVAL, "replay_event takes one replay metric at a time");
        set(config, NETBURST_METRIC, (uint64_t)found);
    } else {
        int code = add_filter(config, word, error);
        return code ? MIN(code, 0) : refuse_word(event, word, error);
    }
    return 0;
}

/* An event with one mask needs none written, and a replay metric counts the uops that were real. */
static int add_default_mask(const struct netburst_event *event, uint64_t *config,
                            struct tacho_error *error)
{
    unsigned all = 0;
    for (int bit = 0; bit < MASK_BITS; bit++)
        all |= (unsigned)(event->masks[bit] != NULL) << bit;
    if (netburst_get(*config, NETBURST_METRIC))
        all = 1;
    if (all & (all - 1))
        return refuse_word(event, "", error);
    set(config, NETBURST_MASK, all);
    return 0;
}

static int encode(const char *name, uint64_t *config, struct tacho_error *error)
{
    char text[EVENT_NAME_MAX + 1], *rest = text;
    snprintf(text, sizeof text, "%s", name);
    char *prefix_end = strstr(text, "::");
    if (prefix_end && strncasecmp(text, "netburst", strlen("netburst")) == 0)
        rest = prefix_end + 2;

    const char *first = respell(strsep(&rest, ":."));
    size_t index = 0;
    while (index < NETBURST_EVENTS && strcasecmp(netburst_events[index].name, first) != 0)
        index++;
    if (index == NETBURST_EVENTS)
        return 0;
    *config = 0;
    set(config, NETBURST_INDEX, index);
    int code = 0;
    while (rest && code == 0)
        code = add_word(&netburst_events[index], config, strsep(&rest, ":."), error);
    if (code == 0 && !netburst_get(*config, NETBURST_MASK))
        code = add_default_mask(&netburst_events[index], config, error);
    return code ?: 1;
}

static struct definition define(const struct names *names, const char *name, uint64_t config)
{
    const char *terms = arena_format(names->arena, "config=0x%" PRIx64, config) ?: "";
    return (struct definition){name, terms, "", 1, netburst_event_of(config)->description, SOURCE};
}

int netburst_find(const struct names *names, const char *name, struct definition *found,
                  struct tacho_error *error)
{
    uint64_t config;
    int code = encode(name, &config, error);
    if (code <= 0)
        return code;
    unsigned model = machine_cpu(names->machine)->model;
    if (!netburst_model_has(model, config))
        return fail_with(
            error, -EINVAL,
            "instr_completed exists only on Pentium 4 models 3, 4 and 6, and this is model %u",
            model);
    *found = define(names, name, config);
    return 1;
}

static void visit_name(const struct names *names, struct pmu *pmu, const char *name,
                       definition_visitor *visit, void *context)
{
    struct definition definition;
    if (name && netburst_find(names, name, &definition, NULL) > 0)
        visit(context, pmu, &definition);
}

void netburst_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                    void *context)
{
    for (size_t i = 0; i < NETBURST_EVENTS; i++) {
        const struct netburst_event *event = &netburst_events[i];
        bool masked = false;
        for (int bit = 0; bit < MASK_BITS; bit++)
            if (event->masks[bit]) {
                masked = true;
                visit_name(names, pmu,
                           arena_format(names->arena, "%s:%s", event->name, event->masks[bit]),
                           visit, context);
            }
        if (!masked)
            visit_name(names, pmu, event->name, visit, context);
        for (int metric = 1; is_replay_event(event) && metric <= NETBURST_REPLAY_METRICS; metric++)
            visit_name(names, pmu,
                       arena_format(names->arena, "%s:NBOGUS:%s", event->name,
                                    netburst_replay_metrics[metric]),
                       visit, context);
    }
}

static void append_word(char *name, size_t size, const char *word)
{
    size_t used = strlen(name);
    if (word)
        snprintf(name + used, size - used, ":%s", word);
}

bool netburst_name(uint64_t config, char *name, size_t size)
{
    const struct netburst_event *event = netburst_event_of(config);
    uint64_t metric = netburst_get(config, NETBURST_METRIC);
    if (!event || metric > NETBURST_REPLAY_METRICS)
        return false;
    snprintf(name, size, "%s", event->name);
    for (int bit = 0; bit < MASK_BITS; bit++)
        if (netburst_get(config, NETBURST_MASK) >> bit & 1)
            append_word(name, size, event->masks[bit]);
    append_word(name, size, netburst_replay_metrics[metric]);
    for (int bit = 0; bit < TAG_BITS; bit++)
        if (netburst_get(config, NETBURST_TAG_VALUE) >> bit & 1)
            append_word(name, size, TAGS[bit]);
    if (netburst_get(config, NETBURST_COMPARE)) {
        char threshold[32];
        snprintf(threshold, sizeof threshold, "thr=%" PRIu64,
                 netburst_get(config, NETBURST_THRESHOLD));
        append_word(name, size, threshold);
    }
    append_word(name, size, netburst_get(config, NETBURST_COMPLEMENT) ? "cmpl" : NULL);
    append_word(name, size, netburst_get(config, NETBURST_EDGE) ? "e" : NULL);

    uint64_t named, meaningful = NETBURST_KEPT_BITS &
                                 ~netburst_fields[NETBURST_ACTIVE_THREAD].bits &
                                 ~netburst_fields[NETBURST_ALIASABLE].bits;
    return encode(name, &named, NULL) > 0 && named == (config & meaningful);
}
