#include "stat/measure/gaps.h"

#include "base/text.h"
#include "stat/measure/counters.h"
#include "support/memory.h"

static bool is_context_switches(const struct event *event)
{
    return event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

/* "a, b and 3 more": the events that `chosen` marks. */
static char *list_names(const struct event_list *events, const bool *chosen)
{
    enum { MOST_NAMED = 6 };
    char *text = text_copy("");
    size_t count = 0;
    for (size_t i = 0; i < events->events.len; i++)
        if (chosen[i] && count++ < MOST_NAMED)
            text_append(&text, ", ", "%s", events->events.at[i].name);
    if (count > MOST_NAMED)
        text_append(&text, " ", "and %zu more", count - MOST_NAMED);
    return text;
}

int gaps_check(const struct counter_set *set, const struct measure_options *options,
               bool expects_usage, struct tacho_error *error)
{
    const struct event_list *events = options->events;
    const struct tacho_error *cause = NULL;
    bool *alike = allocate(events->events.len, sizeof *alike), measurable = !events->events.len;
    for (size_t i = 0; i < events->events.len; i++) {
        const struct tacho_error *failure = counter_set_info(set, i)->failure;
        cause = cause ? cause : failure;
        alike[i] = failure == cause;
        measurable |=
            !failure || (expects_usage && is_context_switches(&events->events.at[i])) ||
            (options->runs_without_events && failure->code != -EACCES && failure->code != -EPERM);
    }
    if (!measurable && cause) {
        char *names = list_names(events, alike);
        error_describe(error, -ENODEV, "cannot count %s: %s", names, cause->message);
        error_remedy(error, "%s", cause->remedy);
        free(names);
    }
    free(alike);
    return measurable ? 0 : -ENODEV;
}

static void fill_from_usage(const struct event *event, const struct run_outcome *outcome,
                            struct tacho_reading *reading, struct notes *notes)
{
    const struct run_usage *usage = &outcome->usage;
    bool is_time = event->tool == TOOL_USER_TIME || event->tool == TOOL_SYSTEM_TIME;
    if (is_time && outcome->usage_is_of_span) {
        uint64_t ns = event->tool == TOOL_USER_TIME ? usage->user_ns : usage->system_ns;
        *reading = exact_reading(ns, outcome->elapsed_ns);
    } else if (is_time) {
        notes_add(notes, NOTE_INCOMPLETE, "usage-of-whole-run",
                  "user_time and system_time are known only for the whole of a command's run. "
                  "task-clock follows the gate.");
    } else if (is_context_switches(event) && reading->status == TACHO_DENIED &&
               outcome->usage_is_of_span) {
        *reading = exact_reading(usage->context_switches, outcome->cpu_ns);
        notes_add_on(notes, NOTE_DETAIL, "from-usage", event->name,
                     "%s comes from rusage, which needs no privilege.", event->name);
    }
}

/* The kernel accepts :u and :k on any event, also where they cannot do what they say. */
static void explain_modes(const struct event *event, const struct tacho_reading *reading,
                          struct notes *notes)
{
    if (!reading_has_value(reading) || !event->encoding_count)
        return;
    const struct encoding *encoding = event->encodings;
    const struct perf_event_attr *attr = &encoding->attr;
    if (encoding_is_clock(encoding) && (attr->exclude_user || attr->exclude_kernel))
        notes_add_on(notes, NOTE_CAVEAT, "clock-ignores-modes", event->name,
                     "%s is all CPU time: a clock's count ignores modes. "
                     "user_time and system_time tell them apart.",
                     event->name);
    else if (attr->exclude_kernel && encoding_counts_only_in_kernel(encoding))
        notes_add_on(notes, NOTE_CAVEAT, "kernel-only", event->name,
                     "%s is always 0: it happens in the kernel, which its modifier leaves out.",
                     event->name);
    else if (attr->exclude_kernel && attr->type == PERF_TYPE_TRACEPOINT && !reading->value)
        notes_add(notes, NOTE_CAVEAT, "kernel-tracepoints",
                  "Without kernel mode, only tracepoints of system calls and uprobes can "
                  "count: others fire in the kernel, and give 0.");
}

/* What this machine or user never has is part of the setting, unless it was asked for. The heading
 * says already that kernel mode is left out. */
static enum note_weight weigh_failure(const struct measure_options *options,
                                      const struct tacho_error *cause, enum tacho_status status)
{
    if (!options->default_events || cause->code == -EMFILE || cause->code == -EBUSY)
        return NOTE_INCOMPLETE;
    return status == TACHO_DENIED        ? NOTE_DETAIL
           : status == TACHO_UNSUPPORTED ? NOTE_SCOPE
                                         : NOTE_INCOMPLETE;
}

static void explain_failures(const struct counter_set *set, const struct measure_options *options,
                             struct result *result)
{
    const struct event_list *events = options->events;
    size_t count = events->events.len;
    bool *alike = allocate(count, sizeof *alike), *told = allocate(count, sizeof *told);
    for (size_t first = 0; first < count; first++) {
        const struct tacho_error *cause = counter_set_info(set, first)->failure;
        if (!cause || told[first] || reading_has_value(&result->counts.events.at[first].reading))
            continue;
        for (size_t i = 0; i < count; i++) {
            alike[i] = counter_set_info(set, i)->failure == cause &&
                       !reading_has_value(&result->counts.events.at[i].reading);
            told[i] |= alike[i];
        }
        char *names = list_names(events, alike);
        enum tacho_status status = result->counts.events.at[first].reading.status;
        notes_add_error(&result->notes, weigh_failure(options, cause, status), "cannot-count",
                        names, cause);
        free(names);
    }
    free(alike);
    free(told);
}

static bool is_spoiled(const struct tacho_reading *reading)
{
    return reading->flags & TACHO_READING_SPOILED && reading->status != TACHO_COUNTED;
}

static bool is_scaled(const struct tacho_reading *reading)
{
    return reading->status == TACHO_SCALED && !is_spoiled(reading);
}

static bool is_starved(const struct tacho_reading *reading)
{
    return reading->status == TACHO_NOT_COUNTED && reading->enabled_ns && !is_spoiled(reading);
}

/* Notes the events that something is true of, if there are any. */
static void explain_status(const struct event_list *events,
                           bool (*applies)(const struct tacho_reading *reading),
                           enum note_weight weight, const char *key, const char *explanation,
                           struct result *result)
{
    bool *chosen = allocate(events->events.len, sizeof *chosen);
    for (size_t i = 0; i < events->events.len; i++)
        chosen[i] = applies(&result->counts.events.at[i].reading);
    char *names = list_names(events, chosen);
    if (*names)
        notes_add_on(&result->notes, weight, key, names, "%s: %s", names, explanation);
    free(names);
    free(chosen);
}

/* Each estimate is marked where it is shown. The note is for the remedy, where one is wanted. */
static void explain_scaling(const struct counter_set *set, const struct measure_options *options,
                            struct result *result)
{
    bool slight = true;
    VEC_EACH(event, &result->counts.events)
        slight &= !is_scaled(&event->reading) || result_event_share_running(event) >= 0.95;
    enum note_weight weight = options->default_events ? NOTE_DETAIL : NOTE_CAVEAT;
    if (counter_set_fits_at_once(set))
        explain_status(options->events, is_scaled, slight ? NOTE_DETAIL : weight, "scaled",
                       "estimated, as they shared the counters with regions, functions or another "
                       "program. Count fewer.",
                       result);
    else
        explain_status(options->events, is_scaled, weight, "scaled",
                       "estimated, as there were more events than counters. "
                       "Count fewer, or use --no-multiplex.",
                       result);
}

static void explain_core_types(const struct counter_set *set, const struct event_list *events,
                               struct result *result)
{
    size_t count = events->events.len;
    bool *alike = allocate(count, sizeof *alike), *told = allocate(count, sizeof *told);
    for (size_t first = 0; first < count; first++) {
        const char *types = counter_set_info(set, first)->core_types;
        if (!types || told[first])
            continue;
        for (size_t i = 0; i < count; i++) {
            const struct tacho_reading *reading = &result->counts.events.at[i].reading;
            alike[i] = text_equal(counter_set_info(set, i)->core_types ?: "", types) &&
                       reading->status == TACHO_NOT_COUNTED && !reading->enabled_ns;
            told[i] |= alike[i];
        }
        char *names = alike[first] ? list_names(events, alike) : NULL;
        if (names)
            notes_add_on(&result->notes, NOTE_INCOMPLETE, "other-core-type", types,
                         "%s: the target never ran on %s. Start it there with taskset.", names,
                         types);
        free(names);
    }
    free(alike);
    free(told);
}

static bool nothing_ran(const struct run_outcome *outcome)
{
    return outcome->opened && outcome->cpu_ns_known && !outcome->cpu_ns;
}

void gaps_fill_and_explain(const struct counter_set *set, const struct measure_options *options,
                           const struct run_outcome *outcome, struct result *result)
{
    const struct event_list *events = options->events;
    for (size_t i = 0; i < events->events.len; i++) {
        struct tacho_reading *reading = &result->counts.events.at[i].reading;
        explain_modes(&events->events.at[i], reading, &result->notes);
        fill_from_usage(&events->events.at[i], outcome, reading, &result->notes);
    }
    explain_failures(set, options, result);
    const struct note *note;
    for (size_t i = 0; (note = counter_set_note(set, i)); i++)
        notes_add_copy(&result->notes, note);
    explain_scaling(set, options, result);
    explain_status(
        events, is_starved, NOTE_INCOMPLETE, "not-counted",
        "never got a counter. The run may be too short for so many events to take turns, "
        "which --no-multiplex avoids; tacho doctor shows what else holds counters.",
        result);
    explain_status(events, is_spoiled, NOTE_INCOMPLETE, "spoiled",
                   "spoiled by a fault of Linux's Pentium 4 driver, which shows when another "
                   "program samples on the same counters. Count again when that has ended.",
                   result);
    if (outcome->opened && !nothing_ran(outcome))
        explain_core_types(set, events, result);
    if (nothing_ran(outcome))
        notes_add(&result->notes, NOTE_CAVEAT, "idle-target",
                  "The target did not run at all while it was being measured.");
}
