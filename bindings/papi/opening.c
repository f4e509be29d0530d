#include "opening.h"

#include <sched.h>

#include "overflow.h"

enum { POLL_NS = 1000000 }; /* between looks at a derived event that has a threshold */

/* The counters that a set needs, with room for one to each term and one more. */
struct wanted {
    const struct native **natives;
    uint64_t *periods;
    size_t count;
    bool overflows;
    int cpu;
};

/* Events share a counter where they can. */
static uint16_t want(struct wanted *wanted, const struct native *native, uint64_t period)
{
    size_t i = 0;
    while (i < wanted->count && (wanted->natives[i] != native || wanted->periods[i] != period))
        i++;
    wanted->natives[i] = native;
    wanted->periods[i] = period;
    wanted->count += i == wanted->count;
    wanted->overflows |= period;
    return (uint16_t)i;
}

static int want_named(struct wanted *wanted, const char *name, uint64_t period)
{
    const struct native *native;
    int result = native_named(name, &native);
    if (result == PAPI_OK)
        want(wanted, native, period);
    return result;
}

static int want_events(struct wanted *wanted, struct event_set *set)
{
    bool needs_timer = false;
    for (size_t i = 0; i < set->event_count; i++) {
        struct set_event *event = &set->events[i];
        uint64_t period = event_is_polled(event) ? 0 : (uint64_t)event->trigger.threshold;
        needs_timer |= event_is_polled(event);
        for (size_t term = 0; term < event->formula.term_count; term++) {
            const struct native *native = event->formula.terms[term].native;
            event->counters[term] = want(wanted, native, period);
            if (native->cpu != ANY_CPU && wanted->cpu != ANY_CPU && native->cpu != wanted->cpu)
                return fail_because(PAPI_ECNFLCT, "a set counts on one CPU; make one for each");
            wanted->cpu = native->cpu == ANY_CPU ? wanted->cpu : native->cpu;
        }
    }
    if (!set->event_count)
        return want_named(wanted, "perf::DUMMY", 0);
    return needs_timer ? want_named(wanted, "perf::TASK-CLOCK", POLL_NS) : PAPI_OK;
}

/* What happens only in the kernel is counted there, since the user's domain would always give 0. */
static void write_modes(FILE *text, const struct native *native, int domain)
{
    if (native->flags & (TACHO_EVENT_HAS_MODES | TACHO_EVENT_IN_KERNEL) ||
        native->kind == TACHO_EVENT_OTHER_PMU)
        return;
    bool has_terms = strchr(native->text, '/') && native->kind != TACHO_EVENT_BREAKPOINT;
    fprintf(text, "%s%s%s%s", has_terms ? "" : ":", domain & PAPI_DOM_USER ? "u" : "",
            domain & PAPI_DOM_KERNEL ? "k" : "", domain & PAPI_DOM_SUPERVISOR ? "h" : "");
}

/* NULL without memory. */
static char *write_events(const struct wanted *wanted, const struct set_settings *settings)
{
    char *events = NULL;
    size_t size;
    FILE *text = open_memstream(&events, &size);
    if (!text)
        return NULL;
    bool is_group = !settings->multiplexes && settings->component == COMPONENT_CORE;
    fputs(is_group ? "{" : "", text);
    for (size_t i = 0; i < wanted->count; i++) {
        fprintf(text, "%s%s", i ? "," : "", wanted->natives[i]->text);
        write_modes(text, wanted->natives[i], settings->domain);
    }
    fputs(is_group ? "}" : "", text);
    fclose(text);
    return events;
}

static struct tacho_counters_opts options_for(struct event_set *set, const struct wanted *wanted)
{
    const struct set_settings *settings = &set->settings;
    struct tacho_counters_opts opts = {
        .size = sizeof opts,
        .flags = TACHO_REQUIRE_ALL | (settings->multiplexes ? 0 : TACHO_NO_MULTIPLEXING) |
                 (settings->inherits ? TACHO_COUNT_CHILDREN : 0),
        .id = settings->tid};
    bool is_core = settings->component == COMPONENT_CORE;
    if (is_core ? settings->granularity == PAPI_GRN_SYS && !settings->tid
                : wanted->cpu != ANY_CPU) {
        opts.target = TACHO_TARGET_CPU;
        opts.id = wanted->cpu == ANY_CPU ? sched_getcpu() : wanted->cpu;
        opts.flags |= TACHO_ONE_PACKAGE;
    } else if (wanted->cpu != ANY_CPU) {
        opts.cpu = wanted->cpu;
        opts.flags |= TACHO_ONE_CPU;
    }
    if (wanted->overflows) {
        opts.on_overflow = set_overflowed;
        opts.data = set;
        opts.periods = wanted->periods;
        opts.period_count = wanted->count;
    }
    return opts;
}

static int open_wanted(struct event_set *set, const struct wanted *wanted)
{
    struct tacho_counters_opts opts = options_for(set, wanted);
    if (wanted->overflows && (opts.target || opts.id || set->settings.inherits ||
                              set->settings.component != COMPONENT_CORE))
        return fail_because(PAPI_ENOSUPP, "overflows need a set that counts just its own thread");
    if (opts.flags & TACHO_ONE_CPU && set->settings.multiplexes)
        return fail_because(PAPI_ENOSUPP, "a thread's counts on one CPU cannot be scaled");
    char *events = write_events(wanted, &set->settings);
    set->baseline = calloc(wanted->count + 1, sizeof *set->baseline);
    set->counter_count = wanted->count;
    set->opener = thread_identify();
    set->may_run_on = !wanted->overflows && !opts.target && !opts.id && !set->settings.inherits;
    for (size_t i = 0; i < wanted->count; i++)
        set->may_run_on &= wanted->natives[i]->kind == TACHO_EVENT_SOFTWARE;
    struct tacho_error error;
    int result = PAPI_OK;
    if (!events || !set->baseline)
        result = fail(PAPI_ENOMEM);
    else if (tacho_counters_open(&set->counters, events, &opts, &error) < 0)
        result = fail_as_tacho_did(&error);
    free(events);
    return result;
}

int set_open(struct event_set *set)
{
    set_close(set);
    size_t room = set->event_count * PAPI_MAX_INFO_TERMS + 1;
    struct wanted wanted = {.natives = calloc(room, sizeof(struct native *)),
                            .periods = calloc(room, sizeof *wanted.periods),
                            .cpu = set->settings.cpu};
    int result = wanted.natives && wanted.periods ? want_events(&wanted, set) : fail(PAPI_ENOMEM);
    if (result == PAPI_OK)
        result = open_wanted(set, &wanted);
    if (result != PAPI_OK || !set->event_count)
        set_close(set);
    free(wanted.natives);
    free(wanted.periods);
    return result;
}

void set_close(struct event_set *set)
{
    tacho_counters_close(set->counters);
    free(set->baseline);
    set->counters = NULL;
    set->baseline = NULL;
}
