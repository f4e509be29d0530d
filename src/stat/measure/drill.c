#include "stat/measure/drill.h"

#include "base/text.h"
#include "event/parse.h"
#include "support/memory.h"

/* Metrics find their events by place, so where a run has no such counts, they are not counted. */
static void append_events(struct result_counts *counts, const struct result_counts *more,
                          const struct event_list *events)
{
    for (size_t i = 0; i < events->events.len; i++) {
        const struct event *event = &events->events.at[i];
        struct result_event *added =
            result_add_event(counts, event->name, event->unit, (struct tacho_reading){0});
        if (!more || i >= more->events.len)
            continue;
        struct result_event copy = more->events.at[i];
        copy.name = added->name;
        copy.unit = added->unit;
        *added = copy;
    }
}

static void add_round(struct result *sum, const struct result *more,
                      const struct event_list *events)
{
    append_events(&sum->counts, &more->counts, events);
    for (size_t i = 0; i < sum->parts.len; i++)
        append_events(&sum->parts.at[i].counts,
                      i < more->parts.len ? &more->parts.at[i].counts : NULL, events);
    VEC_EACH(region, &sum->regions) {
        const struct result_region *same = result_find_region(more, region->name);
        append_events(&region->counts, same ? &same->counts : NULL, events);
    }
    notes_add_all(&sum->notes, &more->notes);
    sum->cut_short |= more->cut_short;
    sum->exit_status = more->exit_status ?: sum->exit_status;
}

static int count_more(struct measurement *sum, struct measure_options options,
                      const struct event_list *events, struct tacho_error *error)
{
    options.events = events;
    struct measurement more;
    int code = measure_in_passes(&more, &options, error);
    if (code < 0)
        return code;
    if (more.interrupted) { /* part of a run does not compare with the whole ones */
        sum->interrupted = true;
        sum->result.exit_status = more.result.exit_status;
        notes_add(&sum->result.notes, NOTE_INCOMPLETE, "interrupted",
                  "Interrupted before the drill had reached the end of its branch.");
        result_free(&more.result);
    }
    add_round(&sum->result, &more.result, events);
    result_free(&more.result);
    return 0;
}

/* The note of one level would pass for that of all. */
static void note_runs(struct notes *notes)
{
    struct notes kept = {0};
    VEC_EACH(note, &notes->list)
        if (!text_equal(note->key, "passes"))
            notes_add_copy(&kept, note);
    notes_add(&kept, NOTE_SCOPE, "drill", "The deeper levels were counted in further runs.");
    notes_free(notes);
    *notes = kept;
}

int measure_drilling(struct measurement *out, const struct measure_options *options,
                     struct metrics *metrics, struct vendor_names *vendor,
                     struct tacho_error *error)
{
    int code = measure_in_passes(out, options, error);
    if (code < 0)
        return code;
    while (code == 0 && !out->interrupted) {
        const char *text = metrics_drill_down(metrics, &out->result);
        if (!text)
            break;
        if (!*text)
            continue;
        struct event_list events = {0};
        code = events_parse(&events, text, options->machine, vendor, error);
        if (code == 0) {
            metrics_bond(metrics, &events);
            code = count_more(out, *options, &events, error);
            note_runs(&out->result.notes);
        }
        event_list_free(&events);
    }
    if (code < 0)
        result_free(&out->result);
    return code;
}
