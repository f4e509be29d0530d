/* The notes on a result's metrics: each cause once, and as a detail unless it bears on the numbers
 * in view. */
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "stat/metric/builtin.h"
#include "stat/metric/metric.h"
#include "stat/metric/topdown.h"
#include "support/memory.h"

enum { MOST_NAMED = 4, MOST_CAUSES = 5 };

/* The metrics that are unknown for one reason. */
struct unknown_metrics {
    char *cause, *names;
    size_t count;
    bool in_view;
};

struct unknowns {
    VEC(struct unknown_metrics) list;
};

static const char *missing_input(const struct metric *metric, const struct result_counts *counts,
                                 double wall_ns)
{
    for (size_t i = 0; i < metric->formula.inputs.len; i++)
        if (isnan(metric_input_value(metric, i, counts, wall_ns)))
            return metric->parent && metric->inputs[i].name ? metric->inputs[i].name
                                                            : metric->formula.inputs.at[i];
    return NULL;
}

static char *cause_of(const struct metric *metric, const char *missing, const struct result *result)
{
    if (metric->lacks)
        return text_copy(metric->lacks);
    if (!missing)
        return text_copy(
            "the formula divides by 0, or needs a fact about the machine that is not known");
    if (result->never_opened)
        return text_copy("the gate never opened");
    if (strcasecmp(missing, DURATION_INPUT) == 0)
        return text_copy("tacho did not see for how long the gate was open. If the program calls "
                         "prctl, give --prctl=all");
    return text_format("%s was not counted", missing);
}

/* Takes over the cause. */
static void add_unknown(struct unknowns *unknowns, const char *name, char *cause, bool in_view)
{
    struct unknown_metrics *same = NULL;
    VEC_EACH(known, &unknowns->list)
        if (known->in_view == in_view && text_equal(known->cause, cause))
            same = known;
    if (same) {
        free(cause);
    } else {
        VEC_PUSH(&unknowns->list, {cause, text_copy(""), 0, in_view});
        same = &unknowns->list.at[unknowns->list.len - 1];
    }
    if (same->count++ < MOST_NAMED)
        text_append(&same->names, ", ", "%s", name);
}

static void tell_unknowns(struct unknowns *unknowns, struct notes *notes)
{
    size_t told = 0, untold = 0;
    VEC_EACH(same, &unknowns->list) {
        bool tell = same->in_view && told++ < MOST_CAUSES;
        untold += same->in_view && !tell ? same->count : 0;
        if (same->count > MOST_NAMED)
            text_append(&same->names, " ", "and %zu more", same->count - MOST_NAMED);
        notes_add_on(notes, tell ? NOTE_INCOMPLETE : NOTE_DETAIL, "unknown-metric", same->names,
                     "%s %s unknown, as %s.", same->names, same->count > 1 ? "are" : "is",
                     same->cause);
        free(same->cause);
        free(same->names);
    }
    if (untold)
        notes_add(notes, NOTE_INCOMPLETE, "more-unknown-metrics",
                  "Metrics that are unknown besides: %zu. -v says why.", untold);
    VEC_FREE(&unknowns->list);
}

static bool has_note(const struct notes *notes, const char *key)
{
    VEC_EACH(note, &notes->list)
        if (text_equal(note->key, key))
            return true;
    return false;
}

/* Makes details of the notes on a status that only top-down's events have, as tables leave those
 * out. Returns whether any was more than that. */
static bool hush(struct result *result, enum tacho_status status, const char *key)
{
    VEC_EACH(event, &result->counts.events)
        if (event->reading.status == status && !event->for_topdown)
            return false;
    bool hushed = false;
    VEC_EACH(note, &result->notes.list)
        if (text_equal(note->key, key) && note->weight != NOTE_DETAIL) {
            note->weight = NOTE_DETAIL;
            hushed = true;
        }
    return hushed;
}

/* What the totals know and a region does not, nothing else would explain. */
static void add_unknown_in_regions(const struct metrics *metrics, const struct result *result,
                                   struct unknowns *unknowns)
{
    VEC_EACH(region, &result->regions)
        for (size_t i = 0; !region->thread && region->calls > 0 && i < metrics->list.len; i++) {
            const struct metric *metric = &metrics->list.at[i];
            const struct result_metric *node = &region->counts.metrics.at[i];
            if (!metric->parent || !isnan(node->value) ||
                isnan(result->counts.metrics.at[i].value) ||
                !missing_input(metric, &region->counts, region->elapsed_ns) ||
                !topdown_is_in_view(&region->counts, node))
                continue;
            char *name = text_format("%s:%s", region->name, metric->name);
            add_unknown(unknowns, name,
                        text_copy("not all of top-down's events had a turn on the counters there"),
                        true);
            free(name);
        }
}

/* Nodes that lack counts get one note, whichever events they lack, and none if those have theirs.
 */
static void note_unknown(const struct metrics *metrics, struct result *result)
{
    hush(result, TACHO_NOT_COUNTED, "other-core-type");
    bool starved = hush(result, TACHO_NOT_COUNTED, "not-counted");
    bool explained = has_note(&result->notes, "cannot-count") ||
                     (!starved && has_note(&result->notes, "not-counted"));
    struct unknowns unknowns = {0};
    const char *first_missing[2] = {0}; /* of nodes out of view, and in view */
    for (size_t i = 0; i < metrics->list.len; i++) {
        const struct metric *metric = &metrics->list.at[i];
        const struct result_metric *shown = &result->counts.metrics.at[i];
        if (!isnan(shown->value))
            continue;
        const char *missing = missing_input(metric, &result->counts, result_wall_ns(result));
        bool in_view = !metric->parent || topdown_is_in_view(&result->counts, shown);
        if (metric->parent && missing) {
            missing = first_missing[in_view] = first_missing[in_view] ?: missing;
            in_view &= !explained;
        }
        char *cause = cause_of(metric, missing, result);
        if (metric->parent && missing && starved && in_view)
            text_append(&cause, ". ",
                        "The run may be too short for all events to get a turn, which --drill and "
                        "--no-multiplex avoid; tacho doctor shows what else holds counters");
        add_unknown(&unknowns, metric->name, cause, in_view);
    }
    add_unknown_in_regions(metrics, result, &unknowns);
    tell_unknowns(&unknowns, &result->notes);
}

static void note_estimates(struct result *result)
{
    double least = 1;
    VEC_EACH(event, &result->counts.events)
        if (event->reading.status == TACHO_SCALED)
            least = fmin(least, result_event_share_running(event));
    bool in_runs = has_note(&result->notes, "passes") || has_note(&result->notes, "drill");
    if (least < 1 && hush(result, TACHO_SCALED, "scaled"))
        notes_add(&result->notes, NOTE_CAVEAT, "topdown-scaled",
                  "Top-down's shares are estimates: its events took turns, some for only %.1f%% of "
                  "the time.%s",
                  100 * least,
                  in_runs ? ""
                          : " --drill and --no-multiplex count them exactly, in several runs.");
}

static void note_odd_sums(struct result *result)
{
    enum { TOLERATED_PERCENT = 10 };
    VEC_EACH(node, &result->counts.metrics) {
        if (!node->parent || *node->parent)
            continue;
        double sum = 0;
        VEC_EACH(metric, &result->counts.metrics)
            if (topdown_is_child(metric, NULL, node))
                sum += metric->value;
        if (fabs(sum - 100) > TOLERATED_PERCENT)
            notes_add(&result->notes, NOTE_CAVEAT, "topdown-sum",
                      "Top-down's shares add up to %.0f%%, so they are rough at best. If counters "
                      "were shared, try a longer run or --no-multiplex.",
                      sum);
    }
}

void metrics_add_notes(const struct metrics *metrics, struct result *result)
{
    notes_add_all(&result->notes, &metrics->notes);
    hush(result, TACHO_NOT_COUNTED, "other-core-type");
    note_unknown(metrics, result);
    note_estimates(result);
    note_odd_sums(result);
}
