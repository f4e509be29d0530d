#include "stat/metric/builtin.h"

#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "stat/metric/core_types.h"
#include "support/memory.h"

const struct builtin_metric builtin_metrics[] = {
    {"CPUs utilized", "", "", "task\\-clock / 1e9 / duration_time", "task-clock",
     "CPU time over wall time"},
    {"frequency", "", "GHz", "cycles / task\\-clock", "cycles", "cycles in a second of CPU time"},
    {"IPC", "IPC", "", "instructions / cycles", "instructions", "instructions per cycle"},
    {"CPI", "IPC", "", "cycles / instructions", NULL, "cycles per instruction"},
    {"frontend cycles idle", "", "%", "100 * stalled\\-cycles\\-frontend / cycles",
     "stalled-cycles-frontend", "cycles in which the front end had nothing to issue"},
    {"backend cycles idle", "", "%", "100 * stalled\\-cycles\\-backend / cycles",
     "stalled-cycles-backend", "cycles in which the back end could take nothing"},

    {"branch miss rate", "branches", "%", "100 * branch\\-misses / branches", "branch-misses",
     "branches that were mispredicted"},
    {"branch MPKI", "branches", "", "1000 * branch\\-misses / instructions", NULL,
     "mispredicted branches in 1,000 instructions"},
    {"branch share", "branches", "%", "100 * branches / instructions", NULL,
     "instructions that are branches"},

    {"cache miss rate", "caches", "%", "100 * cache\\-misses / cache\\-references", "cache-misses",
     "references that missed the cache that the kernel picks, on most CPUs the last"},
    {"cache MPKI", "caches", "", "1000 * cache\\-misses / instructions", NULL,
     "misses of that cache in 1,000 instructions"},
    {"L1d miss rate", "caches", "%", "100 * L1\\-dcache\\-load\\-misses / L1\\-dcache\\-loads",
     "L1-dcache-load-misses", "loads that missed the level 1 data cache"},
    {"L1i MPKI", "caches", "", "1000 * L1\\-icache\\-load\\-misses / instructions",
     "L1-icache-load-misses", "level 1 instruction cache misses in 1,000 instructions"},
    {"LLC miss rate", "caches", "%", "100 * LLC\\-load\\-misses / LLC\\-loads", "LLC-load-misses",
     "loads that reached the last-level cache and missed it"},

    {"dTLB miss rate", "TLB", "%", "100 * dTLB\\-load\\-misses / dTLB\\-loads", "dTLB-load-misses",
     "loads that missed the data TLB"},
    {"dTLB MPKI", "TLB", "", "1000 * dTLB\\-load\\-misses / instructions", NULL,
     "data TLB misses in 1,000 instructions"},
    {"iTLB MPKI", "TLB", "", "1000 * iTLB\\-load\\-misses / instructions", "iTLB-load-misses",
     "instruction TLB misses in 1,000 instructions"},
    {0},
};

static const struct {
    const char *other, *usual;
} spellings[] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"cpu-clock", "task-clock"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
};

/* "cpu_core/" "cycles" "/u", or "" "cycles" ":u". Only events alike in both ends go together. */
struct name_parts {
    const char *pmu, *event, *modifiers;
};

static struct name_parts parts_of(const char *name)
{
    const char *slash = strchr(name, '/'), *event = slash ? slash + 1 : name;
    return (struct name_parts){name, event, event + strcspn(event, ":/")};
}

static bool spells(struct name_parts name, const char *spelling)
{
    size_t length = (size_t)(name.modifiers - name.event);
    return strlen(spelling) == length && strncasecmp(name.event, spelling, length) == 0;
}

static bool is_event(struct name_parts name, const char *usual)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (spells(name, spellings[i].other))
            return text_equal(spellings[i].usual, usual);
    return spells(name, usual);
}

static bool go_together(struct name_parts a, struct name_parts b)
{
    return a.event - a.pmu == b.event - b.pmu &&
           strncasecmp(a.pmu, b.pmu, (size_t)(a.event - a.pmu)) == 0 &&
           text_equal(a.modifiers, b.modifiers);
}

/* The clocks ignore modifiers, so one will do for an event of any mode. */
static const struct result_event *partner_of(const struct result_counts *counts,
                                             const struct result_event *event, const char *input)
{
    struct name_parts name = parts_of(event->name);
    if (is_event(name, input))
        return event;
    bool is_clock = text_equal(input, "task-clock");
    VEC_EACH(other, &counts->events) {
        struct name_parts other_name = parts_of(other->name);
        bool same_modes =
            !((event->reading.flags ^ other->reading.flags) & TACHO_READING_USER_ONLY);
        if (is_event(other_name, input) &&
            (is_clock || (go_together(name, other_name) && same_modes)))
            return other;
    }
    return NULL;
}

static double value_beside(const struct builtin_metric *builtin, const struct result_counts *counts,
                           const struct result_event *event, double wall_ns)
{
    struct formula formula;
    if (formula_parse(&formula, builtin->formula, &(struct formula_scope){0}, NULL) < 0)
        return NAN;
    const struct result_event *confined = NULL;
    VEC_EACH(input, &formula.inputs) {
        const struct result_event *partner = partner_of(counts, event, *input);
        confined = partner && counts_on_some_core_types(partner) ? partner : confined;
    }
    double *inputs = allocate(formula.inputs.len, sizeof *inputs);
    for (size_t i = 0; i < formula.inputs.len; i++) {
        const struct result_event *partner = partner_of(counts, event, formula.inputs.at[i]);
        inputs[i] = text_equal(formula.inputs.at[i], DURATION_INPUT) ? wall_ns / NS_PER_S
                    : partner ? value_on_core_types_of(partner, confined)
                              : NAN;
    }
    double value = formula_value(&formula, inputs);
    free(inputs);
    formula_free(&formula);
    return value;
}

/* Takes over the name. */
static void add_beside(struct result_counts *counts, const struct result_event *event, char *name,
                       const char *unit, double value)
{
    if (!result_find_metric(counts, name))
        result_add_metric(counts, name, unit, value)->beside = text_copy(event->name);
    free(name);
}

static bool add_builtin(struct result_counts *counts, const struct result_event *event,
                        double wall_ns)
{
    struct name_parts name = parts_of(event->name);
    for (const struct builtin_metric *builtin = builtin_metrics; builtin->name; builtin++) {
        if (!builtin->beside || !is_event(name, builtin->beside))
            continue;
        double value = value_beside(builtin, counts, event, wall_ns);
        if (isnan(value))
            return false;
        add_beside(counts, event,
                   text_format("%.*s%s%s", (int)(name.event - name.pmu), name.pmu, builtin->name,
                               is_event(name, "task-clock") ? "" : name.modifiers),
                   builtin->unit, value);
        return true;
    }
    return false;
}

static double rate_of(const struct result_counts *counts, const struct result_event *event)
{
    const struct result_event *clock = partner_of(counts, event, "task-clock");
    if (!clock)
        return NAN;
    double ns = value_on_core_types_of(clock, counts_on_some_core_types(event) ? event : NULL);
    return result_event_value(event) / (ns / NS_PER_S);
}

void builtin_add_beside_events(struct result_counts *counts, double wall_ns)
{
    VEC_EACH(event, &counts->events) {
        bool by_wall_time = counts->of_region;
        double rate = by_wall_time ? result_event_value(event) / (wall_ns / NS_PER_S)
                                   : rate_of(counts, event);
        if (!add_builtin(counts, event, wall_ns) && !event->unit[0] && isfinite(rate))
            add_beside(counts, event, text_format("%s rate", event->name), "/s", rate);
    }
}
