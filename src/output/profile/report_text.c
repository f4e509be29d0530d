#include "output/profile/report_text.h"

#include "profile/facts.h"
#include "replay/time_of_day.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "symbol/demangle.h"

enum { NARROWEST_NAME = 30, TERMINAL_ROWS = 40 };

#define HOT_SHARE 0.05
#define FAINT_SHARE 0.005

struct number_text format_period(const struct profile_event *event, uint64_t period)
{
    return event->in_ns      ? format_duration((double)period)
           : event->in_bytes ? format_bytes((double)period)
                             : format_count(period);
}

static char *describe_partial_weight(const struct profile_event *event, struct weight weight)
{
    struct number_text amount = !event->lacks_counts
                                    ? format_counted(weight.samples, "sample", "samples")
                                    : format_period(event, weight.period);
    if (event->lacks_counts && event->lacks_periods)
        return text_copy(event->name);
    if (event->is_unnamed && !event->lacks_counts)
        return text_copy(amount.text);
    return text_format("%s: %s", event->name, amount.text);
}

char *describe_weight(const struct profile_event *event, struct weight weight)
{
    if (event->lacks_counts || event->lacks_periods)
        return describe_partial_weight(event, weight);
    if (event->is_wall_time)
        return text_format("%s: %s", event->name, format_duration((double)weight.period).text);
    if (event->weighed_by)
        return text_format("%s: %s, whose %s adds up to %s", event->name,
                           format_counted(weight.samples, "sample", "samples").text,
                           event->weighed_by, format_count(weight.period).text);
    return text_format("%s: %s sample%s, %s%s", event->name, format_count(weight.samples).text,
                       weight.samples == 1 ? "" : "s", format_period(event, weight.period).text,
                       *period_unit(event)  ? ""
                       : weight.period == 1 ? " event"
                                            : " events");
}

char *describe_subject(const struct profile *profile)
{
    const struct profile_recording *only = profile->recordings.at;
    if (profile->recordings.len > 1)
        return text_format("%zu recordings", profile->recordings.len);
    const struct profile_thread *leader = NULL;
    bool is_one_process =
        !*only->command && !profile->filter && profile_knows(profile, FACT_PID | FACT_COMM);
    VEC_EACH(thread, &profile->threads) {
        if (!thread->pid || thread->pid == PROFILE_NONE)
            continue;
        is_one_process &= !leader || thread->pid == leader->pid;
        leader = !leader || thread->tid == thread->pid ? thread : leader;
    }
    if (is_one_process && leader)
        return text_format("%s (pid %u)", leader->comm, leader->pid);
    return text_copy(*only->command ? only->command : only->path);
}

char *describe_when(const struct profile *profile)
{
    const struct profile_recording *only = profile->recordings.at;
    char *text = text_copy("");
    if (profile->recordings.len == 1 && only->date_ns)
        text_append(&text, "", "%s", format_date(only->date_ns, 0).text);
    if (profile->recordings.len == 1 && only->length_ns)
        text_append(&text, ", ", "%s", format_duration((double)only->length_ns).text);
    return text;
}

static void print_subject(const struct profile *profile, const struct terminal *terminal)
{
    char *subject = describe_subject(profile), *when = describe_when(profile);
    struct table table = {.hide_titles = true};
    table_column(&table, COLUMN_NAME, "");
    table_column(&table, COLUMN_TEXT, "");
    table_cell(&table, STYLE_BOLD, "%s", subject);
    table_cell(&table, STYLE_DIM, "%s", when);
    table_print(&table, terminal);
    table_free(&table);
    free(subject);
    free(when);
}

static void add_states(char **text, const struct profile_event *event)
{
    text_append(text, ", of which ", "%s on a CPU",
                format_duration((double)event->state_ns[THREAD_ON_CPU]).text);
    if (event->knows_run_queue)
        text_append(text, ", ", "%s runnable",
                    format_duration((double)event->state_ns[THREAD_RUNNABLE]).text);
    text_append(text, " and ", "%s blocked",
                format_duration((double)event->state_ns[THREAD_BLOCKED]).text);
}

void print_heading(const struct profile *profile, uint32_t event,
                   const struct view_options *options, const struct terminal *terminal)
{
    if (options->verbosity == VERBOSITY_QUIET)
        return;
    print_subject(profile, terminal);
    for (uint32_t i = 0; i < profile->events.len; i++) {
        const struct profile_event *shown = &profile->events.at[i];
        if (event == PROFILE_NONE ? !shown->weight.samples || shown->is_wall_time : i != event)
            continue;
        struct weight weight = {shown->weight.samples - shown->stand_ins, shown->weight.period};
        char *text = describe_weight(shown, weight);
        if (shown->is_wall_time)
            add_states(&text, shown);
        else if (shown->stand_ins)
            text_append(&text, " ", "with the " UNSAMPLED_NAME " time");
        terminal_paragraph(terminal, STYLE_PLAIN, "", text);
        free(text);
    }
    if (profile->samples_taken < profile->samples_recorded && !profile_knows_counts(profile))
        terminal_print(terminal, STYLE_DIM, "Shares are of what passes the filters.\n");
    else if (profile->samples_taken < profile->samples_recorded)
        terminal_print(terminal, STYLE_DIM,
                       "Shares are of the %s of %s samples that pass the filters.\n",
                       format_count(profile->samples_taken).text,
                       format_count(profile->samples_recorded).text);
    terminal_scope(terminal, &profile->notes);
    fputc('\n', terminal->stream);
}

enum style share_style(double share)
{
    return share >= HOT_SHARE ? STYLE_RED : share < FAINT_SHARE ? STYLE_DIM : STYLE_PLAIN;
}

void share_cell(struct table *table, struct weight part, struct weight whole)
{
    double share = weight_share(part, whole);
    table_cell(table, share_style(share), "%.2f%%", 100 * share);
}

void add_weight_columns(struct table *table)
{
    table_column(table, COLUMN_NUMBER, "Samples");
    table_column(table, COLUMN_NUMBER, "Period");
}

void weight_cells(struct table *table, struct weight weight, const struct view_options *options)
{
    table_text(table, options->show_samples ? format_count(weight.samples).text : "");
    table_text(table, options->show_period ? format_count(weight.period).text : "");
}

char *shown_name(const char *name, size_t taken, const struct view_options *options,
                 const struct terminal *terminal)
{
    if (options->whole_names || !terminal->columns)
        return text_copy(name);
    return name_shorten(name, (unsigned)(MAX(terminal->columns, taken + NARROWEST_NAME) - taken));
}

void print_view(const struct table *table, const struct view_options *options,
                const struct terminal *terminal)
{
    struct terminal target = *terminal;
    if (options->whole_names)
        target.columns = 0;
    table_print(table, &target);
}

void print_omitted(size_t count, const struct view_options *options,
                   const struct terminal *terminal)
{
    if (count && options->verbosity != VERBOSITY_QUIET)
        terminal_print(terminal, STYLE_DIM, "… and %s more; --percent-limit 0 shows all.\n",
                       format_count(count).text);
}

void limit_rows(struct view_options *view, const struct terminal *terminal)
{
    if (view->percent_limit < 0 && terminal->columns)
        view->row_limit = TERMINAL_ROWS;
}
