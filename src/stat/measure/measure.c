#include "stat/measure/measure.h"

#include <math.h>

#include "base/clock.h"
#include "run/session.h"
#include "stat/measure/counters.h"
#include "stat/measure/function_counts.h"
#include "stat/measure/gaps.h"
#include "stat/measure/regions.h"
#include "stat/measure/usage.h"
#include "support/memory.h"
#include "support/note_merger.h"

struct pass {
    const struct measure_options *options;
    unsigned number; /* as for a counter set */
    struct channel *channel;
    struct function_counts *function_counts;
    struct session *session;
    struct run_counters counters;
    struct usage_watch *usage;
    uint64_t closed_ns; /* the gate's, up to the end of the last interval */
};

/* Whether rusage, which is of a command's whole life, may turn out to cover what was measured. */
static bool expects_usage(const struct measure_options *options)
{
    const struct run_options *run = options->run;
    const struct gate_options *gate = &run->gate;
    return !target_is_attached(&run->target) && !target_is_cpu_wide(&run->target) &&
           !gate->start_closed && !gate->windows.len && !gate->start_at && !options->interval_ns;
}

static void watch_usage(struct pass *pass)
{
    const struct run_options *run = pass->options->run;
    if (!target_is_attached(&run->target) && !target_is_cpu_wide(&run->target) &&
        !run->target.no_inherit)
        pass->usage = usage_watch_open(session_run(pass->session));
}

static void make_way_for_regions(void *context)
{
    struct pass *pass = context;
    thread_rows_make_way(pass->counters.thread_rows);
}

static int open_pass(struct pass *pass, struct tacho_error *error)
{
    const struct measure_options *options = pass->options;
    pass->function_counts = function_counts_new(options, pass->number);
    struct run_options run = *options->run;
    run.holds_new_threads = thread_rows_hold_threads(options);
    int result = run.target.command ? channel_open(&pass->channel, error) : 0;
    if (result == 0)
        result = session_open(&pass->session, &run, pass->channel,
                              function_counts_observer(pass->function_counts), error);
    if (result == 0)
        result = run_counters_open(&pass->counters, options, pass->number,
                                   session_run(pass->session), error);
    if (result < 0)
        return error->code = result == -ENOENT ? -ENODEV : result;
    if (pass->channel)
        channel_count(pass->channel, pass->counters.set, regions_may_come_first(options));
    session_before_channel(pass->session, make_way_for_regions, pass);
    watch_usage(pass);
    return gaps_check(pass->counters.set, options, expects_usage(options), error);
}

static void close_pass(struct pass *pass)
{
    session_free(pass->session);
    usage_watch_close(pass->usage);
    run_counters_close(&pass->counters);
    function_counts_free(pass->function_counts);
    channel_close(pass->channel);
}

static int report_interval(struct pass *pass, uint64_t from_ns, uint64_t to_ns)
{
    struct result interval = result_empty();
    interval.elapsed_ns = to_ns - from_ns;
    const struct run *run = session_run(pass->session);
    uint64_t closed_ns = saturating_subtract(run_closed_ns(run, to_ns), pass->closed_ns);
    pass->closed_ns += closed_ns;
    bool unseen = run_gate_moved_unseen(run);
    interval.gated = closed_ns > 0 || unseen;
    if (!unseen)
        interval.measured_ns = (double)saturating_subtract(interval.elapsed_ns, closed_ns);
    run_counters_report(&pass->counters, SINCE_LAST_INTERVAL, interval.measured_ns, &interval);
    int result = pass->options->on_interval(pass->options->context, &interval, to_ns);
    result_free(&interval);
    return result;
}

/* Intervals keep to a grid from the start, so a late one does not delay the others. */
static void wait_in_intervals(struct pass *pass)
{
    struct run *run = session_run(pass->session);
    uint64_t length = pass->options->interval_ns, start = run_started_ns(run), last = 0;
    while (!session_wait(pass->session, start + (last / length + 1) * length)) {
        uint64_t now = clock_now_ns() - start;
        int result = report_interval(pass, last, now);
        if (result == INTERVALS_OVER)
            run_stop(run);
        else if (result < 0)
            run_output_failed(run, result);
        if (result != 0)
            return;
        last = now;
    }
    if (run_outcome(run)->elapsed_ns > last)
        report_interval(pass, last, run_outcome(run)->elapsed_ns);
}

static void describe_run(const struct run_outcome *outcome, char **command, struct result *result)
{
    for (; command && *command; command++)
        VEC_PUSH(&result->command, text_copy(*command));
    result->exit_status = outcome->exit_status;
    result->elapsed_ns = outcome->elapsed_ns;
    result->cut_short = outcome->cut_short;
    result->gated = outcome->gated;
    result->never_opened = outcome->gated && !outcome->opened;
    if (outcome->open_ns_known && outcome->opened)
        result->measured_ns = (double)outcome->open_ns;
    if (outcome->usage_known) {
        result->user_ns = (double)outcome->usage.user_ns;
        result->system_ns = (double)outcome->usage.system_ns;
        result->peak_bytes = (double)outcome->usage.peak_bytes;
    }
}

static struct measurement report_pass(struct pass *pass)
{
    const struct measure_options *options = pass->options;
    const struct run_outcome *outcome = run_outcome(session_run(pass->session));
    struct result result = result_empty();
    struct run_outcome shown = *outcome;
    session_notes(pass->session, &result.notes);
    usage_watch_finish(pass->usage, &shown, &result.notes);
    describe_run(&shown, options->run->target.command, &result);
    run_counters_report(&pass->counters, WHOLE_RUN, result.measured_ns, &result);
    function_counts_make_up(pass->function_counts, &result);
    shown.usage_is_of_span &= !options->interval_ns; /* rusage cannot be cut into intervals */
    if (pass->channel)
        regions_report(pass->channel, options, &result);
    gaps_fill_and_explain(pass->counters.set, options, &shown, &result);
    function_counts_report(pass->function_counts, &result);
    if (!outcome->open_ns_known && (pass->function_counts || channel_is_used(pass->channel)))
        notes_add(&result.notes, NOTE_INCOMPLETE, "unseen-prctl",
                  "Only the totals follow those prctl calls: counts by region or function "
                  "may be too high or too low. Use --prctl=all.");
    if (!outcome->open_ns_known && options->interval_ns)
        notes_add(&result.notes, NOTE_INCOMPLETE, "unseen-prctl-intervals",
                  "From the first of those calls on, intervals have no "
                  "duration_time and no rates by wall time. Use --prctl=all.");
    return (struct measurement){result, outcome->interrupted, outcome->needs_no_prctl};
}

/* The caller closes the pass, whatever happens. */
static int run_pass(struct pass *pass, struct measurement *out, struct tacho_error *error)
{
    int result = open_pass(pass, error);
    if (result == 0)
        result = session_start(pass->session, error);
    if (result < 0)
        return result;
    if (pass->options->interval_ns)
        wait_in_intervals(pass);
    session_wait(pass->session, RUN_NO_DEADLINE);
    *out = report_pass(pass);
    return 0;
}

int measure(struct measurement *out, const struct measure_options *options,
            struct tacho_error *error)
{
    struct pass pass = {.options = options};
    int result = run_pass(&pass, out, error);
    close_pass(&pass);
    return result;
}

/* Several passes. */

static void swap_event(struct result_counts *a, struct result_counts *b, size_t index)
{
    struct result_event event = a->events.at[index];
    a->events.at[index] = b->events.at[index];
    b->events.at[index] = event;
}

static void take_event(struct result *into, struct result *from, size_t index)
{
    swap_event(&into->counts, &from->counts, index);
    for (size_t i = 0; i < MIN(into->parts.len, from->parts.len); i++)
        swap_event(&into->parts.at[i].counts, &from->parts.at[i].counts, index);
    VEC_EACH(region, &into->regions) {
        struct result_region *same = (struct result_region *)result_find_region(from, region->name);
        if (same)
            swap_event(&region->counts, &same->counts, index);
    }
}

static int add_pass(struct measurement *sum, struct note_merger *notes,
                    const struct measure_options *options, unsigned number,
                    struct tacho_error *error)
{
    struct pass pass = {.options = options, .number = number};
    struct measurement more;
    int result = run_pass(&pass, &more, error);
    if (result == 0) {
        for (size_t i = 0; !more.interrupted && i < options->events->events.len; i++)
            if (counter_set_info(pass.counters.set, i)->pass == number)
                take_event(&sum->result, &more.result, i);
        note_merger_add(notes, &more.result.notes, number);
        sum->interrupted = more.interrupted;
        sum->result.cut_short |= more.result.cut_short;
        if (more.result.exit_status)
            sum->result.exit_status = more.result.exit_status;
        result_free(&more.result);
    }
    close_pass(&pass);
    return result;
}

int measure_in_passes(struct measurement *out, const struct measure_options *options,
                      struct tacho_error *error)
{
    struct pass first = {.options = options, .number = 1};
    int result = run_pass(&first, out, error);
    unsigned passes = result == 0 ? counter_set_passes(first.counters.set) : 0;
    close_pass(&first);
    if (passes < 2)
        return result;

    struct note_merger notes = {0};
    note_merger_add(&notes, &out->result.notes, 1);
    notes_free(&out->result.notes);
    for (unsigned number = 2; number <= passes && result == 0 && !out->interrupted; number++)
        result = add_pass(out, &notes, options, number, error);
    note_merger_tell(&notes, "pass", NULL, &out->result.notes);
    note_merger_free(&notes);
    if (out->interrupted)
        notes_add(&out->result.notes, NOTE_INCOMPLETE, "interrupted",
                  "Interrupted before all %u runs had counted their events.", passes);
    else
        notes_add(&out->result.notes, NOTE_SCOPE, "passes", "The events were counted in %u runs.",
                  passes);
    if (result < 0)
        result_free(&out->result);
    return result;
}
