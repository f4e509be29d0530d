#include "output/profile/views.h"

#include "base/text.h"
#include "output/profile/branch_table.h"
#include "output/profile/firefox.h"
#include "output/profile/folded.h"
#include "output/profile/html.h"
#include "output/profile/pprof.h"
#include "output/profile/ranking_table.h"
#include "output/profile/report_data.h"
#include "output/profile/source_table.h"
#include "output/profile/stats_table.h"
#include "output/profile/svg.h"
#include "output/profile/tree_table.h"
#include "profile/core_types.h"
#include "profile/facts.h"

#define TREE_PERCENT_LIMIT 0.5

static void write_ranking(struct view_input *input, const struct terminal *out)
{
    struct view_request *request = &input->request;
    uint32_t event = request->event ? input->event : PROFILE_NONE;
    input->ranking.by_self_alone = request->options.hide_total;
    input->ranking.mixes_times = request->format != VIEW_AS_TABLE && input->profile.has_waits;
    ranking_finish(&input->ranking, request->by_total);
    limit_rows(&request->options, out);
    if (request->format == VIEW_AS_JSON)
        ranking_write_json(out->stream, &input->ranking, event, &request->options);
    else if (request->format == VIEW_AS_CSV)
        ranking_write_csv(out->stream, &input->ranking, event, &request->options,
                          request->separator);
    else
        ranking_print(&input->ranking, event, &request->options, out);
}

static void write_as_perf(struct view_input *input, const struct terminal *out)
{
    struct view_request *request = &input->request;
    perf_report_print(out->stream, &input->profile, request->event ? input->event : PROFILE_NONE,
                      &request->keys, &request->perf, &request->options);
}

static void write_stats(struct view_input *input, const struct terminal *out)
{
    if (input->request.format == VIEW_AS_JSON)
        stats_write_json(out->stream, &input->profile);
    else if (input->request.format == VIEW_AS_CSV)
        stats_write_csv(out->stream, &input->profile, input->request.separator);
    else if (input->request.perf_text)
        perf_stats_print(out->stream, &input->profile);
    else
        stats_print(&input->profile, out);
}

static void write_nothing(struct view_input *input UNUSED, const struct terminal *out UNUSED)
{
}

static void write_tree(struct view_input *input, bool inverted, const struct terminal *out)
{
    struct view_options *options = &input->request.options;
    if (!input->profile.events.at[input->event].has_stacks)
        notes_add(&input->profile.notes, NOTE_CAVEAT, "no-stacks",
                  "The recording has no call stacks; `tacho record` takes them by default.");
    if (options->percent_limit < 0)
        options->percent_limit = TREE_PERCENT_LIMIT;
    struct tree_options shape = {input->event, inverted, input->functions,
                                 inverted && options->hide_total};
    tree_print(&input->profile, &shape, options, out);
}

static void write_callees(struct view_input *input, const struct terminal *out)
{
    write_tree(input, false, out);
}

static void write_callers(struct view_input *input, const struct terminal *out)
{
    write_tree(input, true, out);
}

static int check_source(const struct view_input *input, struct tacho_error *error)
{
    return source_check(&input->profile, input->functions, error);
}

static void write_source(struct view_input *input, const struct terminal *out)
{
    struct source_view source = {input->event, input->functions, input->request.symfs,
                                 input->naming};
    source_print(&input->profile, &source, &input->request.options, out);
}

static int check_branches(const struct view_input *input, struct tacho_error *error)
{
    return branch_ranking_check(&input->profile, input->event, &input->request.keys, error);
}

static void write_branches(struct view_input *input, const struct terminal *out)
{
    struct view_request *request = &input->request;
    struct branch_ranking ranking;
    branch_ranking_build(&ranking, &input->profile, input->event, &request->keys);
    if (request->format == VIEW_AS_TABLE) {
        limit_rows(&request->options, out);
        branches_print(&ranking, &request->options, out);
    } else {
        branches_write(out->stream, &ranking, &request->options,
                       request->format == VIEW_AS_CSV ? request->separator : NULL);
    }
    branch_ranking_free(&ranking);
}

/* For a format that counts samples, whatever they stand for. */
static void note_uneven_periods(struct view_input *input, const char *remedy)
{
    if (profile_counts_mislead(&input->profile, input->event))
        notes_add(&input->profile.notes, NOTE_CAVEAT, "counts-mislead",
                  "This format counts samples, but those of %s differ widely in weight, so its "
                  "shares will mislead. %s weighs them.",
                  input->profile.events.at[input->event].name, remedy);
}

static void write_folded(struct view_input *input, const struct terminal *out)
{
    struct view_options *options = &input->request.options;
    const struct profile_event *event = &input->profile.events.at[input->event];
    options->show_period |= (event->is_wall_time || event->lacks_counts) && !options->show_samples;
    if (!options->show_period)
        note_uneven_periods(input, "--show-total-period");
    folded_write(out->stream, &input->profile, input->event, &input->request.options);
}

static void write_html(struct view_input *input, const struct terminal *out)
{
    html_write(out->stream, &input->profile, input->event);
}

static void write_html_with_code(struct view_input *input, const struct terminal *out)
{
    struct annotate_request request = {
        .event = input->event, .symfs = input->request.symfs, .style = input->naming.style};
    html_write_with_code(out->stream, &input->profile, &request);
}

static void write_svg(struct view_input *input, const struct terminal *out)
{
    svg_write(out->stream, &input->profile, input->event);
}

static void write_pprof(struct view_input *input, const struct terminal *out)
{
    pprof_write(out->stream, &input->profile, input->event);
}

static void write_firefox(struct view_input *input, const struct terminal *out)
{
    note_uneven_periods(input, "--format html");
    firefox_write(out->stream, &input->profile, input->event);
}

enum {
    AS_TABLE = 1 << VIEW_AS_TABLE,
    AS_ROWS = AS_TABLE | 1 << VIEW_AS_JSON | 1 << VIEW_AS_CSV,
    USES_COLUMNS = USES_EVENT | USES_WEIGHTS | USES_SHARES,
    USES_STACKS = USES_COLUMNS | USES_WAITS,
};

static const struct view views[] = {
    {NULL, AS_ROWS, NEEDS_RANKING, USES_STACKS | USES_CHILDREN | USES_SORT, write_ranking, NULL},
    {PERF_VIEW, AS_TABLE, NEEDS_ALL_EVENTS, USES_COLUMNS | USES_CHILDREN | USES_SORT, write_as_perf,
     NULL},
    {"--branch-stack", AS_ROWS, NEEDS_ONE_EVENT | NEEDS_BRANCHES, USES_COLUMNS | USES_SORT,
     write_branches, check_branches},
    {"--tree top", AS_TABLE, NEEDS_ONE_EVENT, USES_STACKS | USES_CHILDREN, write_callees, NULL},
    {"--tree bottom", AS_TABLE, NEEDS_ONE_EVENT, USES_STACKS, write_callers, NULL},
    {"--callees", AS_TABLE, NEEDS_ONE_EVENT, USES_STACKS | USES_CHILDREN, write_callees, NULL},
    {"--callers", AS_TABLE, NEEDS_ONE_EVENT, USES_STACKS | USES_CHILDREN, write_callers, NULL},
    {"--source", AS_TABLE, NEEDS_ONE_EVENT | NEEDS_LINES | NEEDS_ADDRESSES, USES_COLUMNS,
     write_source, check_source},
    {"--tui", AS_TABLE, 0, USES_STACKS | USES_CHILDREN | USES_SORT, write_nothing, NULL},
    {"--stats", AS_ROWS, NEEDS_ONLY_COUNTS, USES_WEIGHTS | USES_SORT, write_stats, NULL},
    {"--header-only", AS_TABLE, NEEDS_ONLY_COUNTS, USES_EVENT | USES_SORT, write_nothing, NULL},
    {NULL, 1 << VIEW_AS_FOLDED, NEEDS_ONE_EVENT, USES_STACKS, write_folded, NULL},
    {NULL, 1 << VIEW_AS_HTML, NEEDS_TIMELINE, USES_EVENT | USES_WAITS, write_html, NULL},
    {"--with-code", 1 << VIEW_AS_HTML, NEEDS_TIMELINE | NEEDS_ADDRESSES, USES_EVENT | USES_WAITS,
     write_html_with_code, NULL},
    {NULL, 1 << VIEW_AS_SVG, NEEDS_ONE_EVENT, USES_EVENT | USES_WAITS, write_svg, NULL},
    {NULL, 1 << VIEW_AS_PPROF, NEEDS_LINES, USES_EVENT | USES_WAITS, write_pprof, NULL},
    {NULL, 1 << VIEW_AS_FIREFOX, NEEDS_ONE_EVENT | NEEDS_TIMELINE, USES_EVENT, write_firefox, NULL},
};

const struct view *view_find(const char *option, enum view_format format)
{
    for (const struct view *view = views; view < views + COUNT_OF(views); view++)
        if (option ? view->option && text_equal(view->option, option)
                   : !view->option && view->formats >> format & 1)
            return view;
    return NULL;
}

/* People get wall time. Formats that name an event in each row or column keep those recorded. */
static enum wait_reading wait_reading_for(const struct view *view,
                                          const struct view_request *request)
{
    bool by_waker = sort_keys_have(&request->keys, SORT_WAKER);
    if (wait_reading_for_event(request->event) != WAITS_CHARGED)
        return wait_reading_for_event(request->event);
    if (!(view->uses & USES_WAITS))
        return WAITS_AS_RECORDED;
    if (request->event) /* the way to see where in the kernel a wait was */
        return view->needs & NEEDS_RANKING || by_waker || request->follows_wakers
                   ? WAITS_CHARGED
                   : WAITS_AS_RECORDED;
    return by_waker || request->format == VIEW_AS_JSON || request->format == VIEW_AS_CSV ||
                   request->format == VIEW_AS_PPROF
               ? WAITS_CHARGED
               : WAITS_IN_WALL_TIME;
}

struct profile_options view_start(const struct view *view, struct view_input *input,
                                  struct naming_options naming, const struct filter *filter)
{
    const struct sort_keys *keys = &input->request.keys;
    struct profile_options options = {
        .naming = naming,
        .core_types_apart = input->request.core_types_apart ||
                            (input->request.event && names_a_core_type(input->request.event)),
        .event = input->request.event,
        .shows_all_events =
            !input->request.event && view->needs & (NEEDS_RANKING | NEEDS_ALL_EVENTS),
        .fields = keys->fields,
        .starts_at_callers = view->needs & NEEDS_RANKING && !filter_looks_at_code(filter),
        .waits = wait_reading_for(view, &input->request),
        .only_blocked = view->uses & USES_SORT && sort_keys_have(keys, SORT_WAKER),
        .follows_wakers = input->request.follows_wakers,
        .slice_ns = view->uses & USES_SORT ? input->request.slice_ns : 0,
        .cpus = sort_keys_have(keys, SORT_CPU),
        .timeline = view->needs & NEEDS_TIMELINE,
        .addresses =
            view->needs & (NEEDS_ADDRESSES | NEEDS_BRANCHES) || sort_keys_have(keys, SORT_ADDR),
        .branches = view->needs & NEEDS_BRANCHES,
    };
    input->naming = naming;
    options.naming.lines |= view->needs & NEEDS_LINES || sort_keys_have(keys, SORT_SRCLINE) ||
                            sort_keys_have(keys, SORT_SRCFILE);
    if (view->needs & NEEDS_BRANCHES || (view->needs & NEEDS_RANKING && options.addresses))
        options.depth = DEPTH_SAMPLED_FRAMES;
    if (view->needs & NEEDS_ONLY_COUNTS)
        options.depth = filter_looks_at_code(filter) ? DEPTH_SAMPLED_FRAMES : DEPTH_COUNTS;
    if (filter->excluded.texts.len || options.follows_wakers)
        options.depth = DEPTH_STACKS;
    if (view->needs & NEEDS_RANKING) {
        ranking_start(&input->ranking, &input->profile, keys);
        options.sink = ranking_add;
        options.sink_context = &input->ranking;
    }
    return options;
}

static int check_facts(const struct view *view, const struct view_input *input,
                       struct tacho_error *error)
{
    const struct view_request *request = &input->request;
    bool as_perf = request->perf_text && request->format == VIEW_AS_TABLE;
    bool by_thread =
        sort_keys_have(&request->keys, SORT_PID) || sort_keys_have(&request->keys, SORT_TID);
    const struct fact_need needs[] = {
        {as_perf && by_thread, FACT_TID, "perf's column of threads"},
        {as_perf && sort_keys_have(&request->keys, SORT_CPU), FACT_CPU, "--sort cpu"},
        {view->needs & NEEDS_BRANCHES || view->write == write_html_with_code, FACT_ADDRESS,
         view->option},
        {sort_keys_have(&request->keys, SORT_ADDR), FACT_ADDRESS, "--sort addr"},
        {sort_keys_have(&request->keys, SORT_REGION), FACT_REGION, "--sort region"},
        {view->write == write_source, FACT_LINE, view->option},
        {request->format == VIEW_AS_FIREFOX, FACT_TIME, "--format firefox"},
    };
    const struct perf_columns *fields = &request->perf.fields;
    const char *shows_counts = request->options.show_samples              ? "-n"
                               : perf_columns_have(fields, SHOWS_SAMPLES) ? "-F sample"
                               : as_perf && view->write == write_stats    ? "--stats"
                                                                          : NULL;
    const char *shows_periods = request->options.show_period              ? "--show-total-period"
                                : perf_columns_have(fields, SHOWS_PERIOD) ? "-F period"
                                                                          : NULL;
    if (shows_counts && !profile_knows_counts(&input->profile))
        return fail_with(error, -ENODATA,
                         "%s needs the number of samples, but this profile has only their sums",
                         shows_counts);
    if (shows_periods && !profile_knows_periods(&input->profile))
        return fail_with(error, -ENODATA, "%s needs periods, but this profile only counts samples",
                         shows_periods);
    return profile_check_facts(&input->profile, needs, COUNT_OF(needs), error);
}

int view_prepare(const struct view *view, struct view_input *input, struct tacho_error *error)
{
    const struct view_request *request = &input->request;
    struct profile *profile = &input->profile;
    input->event = profile_main_event(profile);
    int status = check_facts(view, input, error);
    if (!status && request->event)
        status = profile_find_event(profile, request->event, &input->event, error);
    if (!status && request->function) {
        input->functions = allocate(profile->functions.len, sizeof *input->functions);
        status = profile_find_functions(profile, request->function, input->functions, error);
    }
    if (sort_keys_have(&request->keys, SORT_ADDR))
        note_offsets_for_addresses(profile);
    if (!status && view->check)
        status = view->check(input, error);
    if (!status && !request->event && view->needs & NEEDS_ONE_EVENT)
        profile_note_other_events(profile, input->event);
    return status;
}

void view_input_free(struct view_input *input)
{
    free(input->functions);
    ranking_free(&input->ranking);
    profile_free(&input->profile);
}
