#include "output/stat/stat_table.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/stat/topdown.h"
#include "output/term/table.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/printable.h"

enum { INDENT = 2, CPUS_COLUMN = 2 };

/* Prints the table after an empty line, if it has any row, and frees it. */
static void finish_table(struct table *table, const struct terminal *terminal)
{
    if (table->cells.len)
        fputc('\n', terminal->stream);
    table->indent = INDENT;
    table_print(table, terminal);
    table_free(table);
}

/* A letter for each column: n for numbers, t for text, x for text that may be cut. */
static void add_columns(struct table *table, const char *kinds, const char *const *titles)
{
    table->hide_titles = !titles;
    for (size_t i = 0; kinds[i]; i++)
        table_column(table,
                     kinds[i] == 'n'   ? COLUMN_NUMBER
                     : kinds[i] == 't' ? COLUMN_TEXT
                                       : COLUMN_NAME,
                     titles ? titles[i] : "");
}

/* Cells. */

static struct number_text format_amount(double amount)
{
    return format_decimal(amount, amount == floor(amount) || amount >= 1000 ? 0 : 2);
}

static void add_amount(struct table *table, enum style style, const struct result_event *event,
                       double counts)
{
    double amount = counts * event->scale;
    if (isnan(amount))
        table_text(table, "");
    else if (text_equal(event->unit, "ns"))
        table_cell(table, style, "%s", format_duration(amount).text);
    else
        table_cell(table, style, "%s%s%s", format_amount(amount).text, event->unit[0] ? " " : "",
                   event->unit);
}

static void add_value(struct table *table, const struct result_event *event)
{
    if (isnan(result_event_value(event)))
        table_cell(table, STYLE_YELLOW, "%s", tacho_status_name(event->reading.status));
    else if (event->scale == 1 && !event->unit[0] && event->fraction == 0)
        table_cell(table, STYLE_BOLD, "%s", format_count(event->reading.value).text);
    else
        add_amount(table, STYLE_BOLD, event, result_event_counts(event));
}

static void add_metric(struct table *table, const struct result_metric *metric)
{
    if (isnan(metric->value))
        table_cell(table, STYLE_YELLOW, "unknown");
    else
        table_cell(table, metric->beside ? STYLE_PLAIN : STYLE_BOLD, "%s%s%s",
                   format_decimal(metric->value, fabs(metric->value) >= 1000 ? 0 : 2).text,
                   strchr("%/", metric->unit[0]) ? "" : " ", metric->unit);
    bool goes_without_saying = metric->beside && text_starts_with(metric->name, metric->beside);
    table_cell(table, metric->beside ? STYLE_DIM : STYLE_PLAIN, "%s",
               goes_without_saying ? "" : metric->name);
}

/* Three cells: a derived metric's two, and how far the count can be trusted. */
static void add_remarks(struct table *table, const struct result_counts *counts,
                        const struct result_event *event)
{
    const struct result_metric *metric = result_metric_beside(counts, event);
    if (metric) {
        add_metric(table, metric);
    } else {
        table_text(table, "");
        table_text(table, "");
    }
    char spread[32] = "", scaled[48] = "";
    if (!isnan(event->spread))
        snprintf(spread, sizeof spread, "± %.2f%%", 100 * event->spread);
    if (event->reading.status == TACHO_SCALED)
        snprintf(scaled, sizeof scaled, "%sscaled from %.1f%% of the time", *spread ? ", " : "",
                 100 * result_event_share_running(event));
    const char *shared = !(event->reading.flags & TACHO_READING_SHARED) || !counts->of_region ? ""
                         : *spread || *scaled ? ", shared"
                                              : "shared";
    table_cell(table, *scaled ? STYLE_YELLOW : STYLE_DIM, "%s%s%s", spread, scaled, shared);
}

static bool stands_alone(const struct result_metric *metric)
{
    return !metric->beside && !metric->parent;
}

/* Counts. */

static void start_row(struct table *table, const char *time, const struct result_part *part)
{
    table_cell(table, STYLE_DIM, "%s", time);
    table_text(table, part->name);
    table_cell(table, STYLE_DIM, "%s", part->cpus ? format_count(part->cpus).text : "");
}

static bool is_shown(const struct result_event *event, bool verbose)
{
    return !event->for_topdown || verbose;
}

static bool is_silent_match(const struct result_event *event)
{
    return event->is_from_pattern && result_event_value(event) == 0;
}

static int most_hits_first(const void *a, const void *b)
{
    const struct result_event *const *x = a, *const *y = b;
    return COMPARE((*y)->reading.value, (*x)->reading.value) ?: COMPARE(*x, *y);
}

/* As they were given, but a pattern's tracepoints by their counts. The caller frees the array. */
static const struct result_event **in_shown_order(const struct result_counts *counts)
{
    const struct result_event **order = allocate(counts->events.len + 1, sizeof(void *));
    for (size_t i = 0, first = 0; i < counts->events.len; i++) {
        order[i] = &counts->events.at[i];
        if (!order[i]->is_from_pattern)
            first = i + 1;
        else if (i + 1 == counts->events.len || !order[i][1].is_from_pattern)
            qsort(order + first, i + 1 - first, sizeof(void *), most_hits_first);
    }
    return order;
}

/* Events that are out of reach are shown once, and not for each part and interval. Nor does a unit
 * of CPUs show those that it has no counter for. */
static void add_counts(struct table *table, const char *time, const struct result_part *part,
                       bool in_full, bool verbose)
{
    const struct result_counts *counts = &part->counts;
    const struct result_event **order = in_shown_order(counts);
    for (size_t i = 0; order[i]; i++) {
        const struct result_event *event = order[i];
        enum tacho_status status = event->reading.status;
        bool elsewhere =
            part->kind >= PART_CORE && status == TACHO_NOT_COUNTED && !event->reading.enabled_ns;
        if (!is_shown(event, verbose) ||
            (!in_full && (status == TACHO_UNSUPPORTED || status == TACHO_DENIED || elsewhere)))
            continue;
        start_row(table, time, part);
        add_value(table, event);
        size_t first = i;
        while (!verbose && is_silent_match(event) && order[i + 1] && is_silent_match(order[i + 1]))
            i++;
        if (i == first)
            table_text(table, event->name);
        else
            table_cell(table, STYLE_DIM, "%zu tracepoints that did not fire", i + 1 - first);
        add_remarks(table, counts, event);
    }
    free(order);
    VEC_EACH(metric, &counts->metrics) {
        if (!stands_alone(metric) || (!in_full && part->kind >= PART_CORE && isnan(metric->value)))
            continue;
        start_row(table, time, part);
        add_metric(table, metric);
        table_end_row(table);
    }
}

static void print_topdown(const struct result_counts *counts, const char *title, bool advise,
                          bool verbose, const struct terminal *terminal)
{
    bool has_tree = false;
    VEC_EACH(metric, &counts->metrics)
        has_tree |= metric->parent != NULL;
    if (!has_tree)
        return;
    char *text = printable(title, "");
    terminal_print(terminal, STYLE_BOLD, "\n%*sTop-down%s%s\n", INDENT, "", *text ? " of " : "",
                   text);
    free(text);
    topdown_print(counts, terminal, (struct topdown_view){INDENT, advise, verbose});
}

static void print_counts(const struct result *result, const char *time, bool in_full, bool verbose,
                         const struct terminal *terminal)
{
    struct table table = {0};
    add_columns(&table, "nxnnxntt", NULL);
    for (size_t i = 0; *time && i < table.columns.len; i++)
        if (table.columns.at[i].kind == COLUMN_NUMBER && i != CPUS_COLUMN)
            table.columns.at[i].least_width = strlen("999,999,999");
    VEC_EACH(part, &result->parts)
        add_counts(&table, time, part, in_full && result->parts.len == 1, verbose);
    struct result_part whole = {.name = result->parts.len ? (char[]){"all"} : (char[]){""},
                                .counts = result->counts};
    VEC_EACH(part, &result->parts)
        whole.cpus += part->cpus;
    if (result->parts.len != 1)
        add_counts(&table, time, &whole, in_full, verbose);
    finish_table(&table, terminal);
    VEC_EACH(part, &result->parts)
        print_topdown(&part->counts, part->name, false, verbose, terminal);
    print_topdown(&result->counts, "", !*time, verbose, terminal);
}

/* Regions. */

static const char *whose_work(const struct result_region *region)
{
    return region->whole_process ? "whole process" : region->others_ran ? "own thread only" : "";
}

static void start_region_row(struct table *table, const struct result_region *region, bool *first)
{
    table_cell(table, STYLE_BOLD, "%s", *first ? region->name : "");
    table_text(table, !*first ? "" : region->thread ?: whose_work(region));
    if (*first && region->cpu >= 0)
        table_cell(table, STYLE_PLAIN, "%d%s", region->cpu, region->moved ? " (moved)" : "");
    else
        table_text(table, "");
    table_text(table, !*first                ? ""
                      : isnan(region->calls) ? "unknown"
                                             : format_amount(region->calls).text);
    *first = false;
}

static double summed_counts(const struct result_event *event)
{
    return isnan(event->summed) ? result_event_counts(event) : event->summed;
}

static void add_region_event(struct table *table, const struct result_region *region,
                             const struct result_event *event, bool *first)
{
    bool known = !isnan(result_event_value(event));
    start_region_row(table, region, first);
    table_text(table, event->name);
    add_value(table, event);
    add_amount(table, STYLE_PLAIN, event, known ? event->exclusive : NAN);
    add_amount(table, STYLE_PLAIN, event, known ? event->min : NAN);
    add_amount(table, STYLE_PLAIN, event,
               region->calls > 0 && !isnan(event->min) ? summed_counts(event) / region->calls
                                                       : NAN);
    add_amount(table, STYLE_PLAIN, event, known ? event->max : NAN);
    add_remarks(table, &region->counts, event);
}

static void add_region(struct table *table, const struct result_region *region, bool verbose)
{
    bool first = true;
    bool entered = region->calls > 0 || !isnan(region->thread_ns);
    VEC_EACH(event, &region->counts.events) /* the totals or a note tell of the others */
        if (event->reading.status != TACHO_UNSUPPORTED && entered && is_shown(event, verbose))
            add_region_event(table, region, event, &first);
    struct result_event times[REGION_TIMES_MAX];
    for (size_t i = 0, count = result_region_times(region, times); i < count; i++)
        add_region_event(table, region, &times[i], &first);
    VEC_EACH(metric, &region->counts.metrics) {
        if (!stands_alone(metric))
            continue;
        start_region_row(table, region, &first);
        add_metric(table, metric);
        struct table_cell *cells = &table->cells.at[table->cells.len - 2], value = cells[0];
        cells[0] = cells[1]; /* here names come before values */
        cells[1] = value;
        table_end_row(table);
    }
    if (first) {
        start_region_row(table, region, &first);
        table_end_row(table);
    }
}

static void add_team_row(struct table *table, const struct result_region *region,
                         const struct result_event *event, bool first)
{
    double mean = summed_counts(event) / region->threads;
    table_cell(table, STYLE_BOLD, "%s", first ? region->name : "");
    table_text(table, first ? format_amount(region->threads).text : "");
    table_text(table, event->name);
    add_amount(table, STYLE_PLAIN, event, event->thread_min);
    add_amount(table, STYLE_PLAIN, event, mean);
    add_amount(table, STYLE_PLAIN, event, event->thread_max);
    table_cell(table, first ? STYLE_BOLD : STYLE_PLAIN, "%.1f%%",
               mean > 0 ? 100 * fmax(event->thread_max / mean - 1, 0) : 0);
}

/* How evenly the threads of each region shared its work. */
static void print_teams(const struct result *result, bool verbose, const struct terminal *terminal)
{
    static const char *const titles[] = {"region", "threads", "of each",  "least",
                                         "mean",   "most",    "imbalance"};
    struct table table = {0};
    add_columns(&table, "tntnnnn", titles);
    VEC_EACH(region, &result->regions) {
        struct result_event times[REGION_TIMES_MAX];
        size_t count = result_region_times(region, times);
        if (!count || isnan(region->thread_max_ns))
            continue;
        add_team_row(&table, region, &times[count - 1], true);
        VEC_EACH(event, &region->counts.events)
            if (!isnan(event->thread_max + result_event_counts(event)) && isnan(event->summed) &&
                is_shown(event, verbose))
                add_team_row(&table, region, event, false);
    }
    finish_table(&table, terminal);
}

static void print_regions(const struct result *result, bool verbose,
                          const struct terminal *terminal)
{
    static const char *const titles[] = {"region",    "thread",    "CPU", "calls", "event",
                                         "inclusive", "exclusive", "min", "mean",  "max",
                                         "",          "",          ""};
    struct table table = {0};
    add_columns(&table, "ttnntnnnnnnxx", titles);
    VEC_EACH(region, &result->regions)
        add_region(&table, region, verbose);
    finish_table(&table, terminal);
    print_teams(result, verbose, terminal);
    VEC_EACH(region, &result->regions)
        if (!region->thread)
            print_topdown(&region->counts, region->name, true, verbose, terminal);
}

/* The run as a whole. */

static void print_times(const struct result *result, const struct terminal *terminal)
{
    FILE *stream = terminal->stream;
    fprintf(stream, "\n%*s", INDENT, "");
    terminal_print(terminal, STYLE_BOLD, "%s", format_duration((double)result->elapsed_ns).text);
    fputs(" elapsed", stream);
    if (!isnan(result->elapsed_spread))
        terminal_print(terminal, STYLE_DIM, " ± %.2f%%", 100 * result->elapsed_spread);
    if (!isnan(result->user_ns))
        fprintf(stream, ", %s user, %s system, %s peak memory (largest process%s)",
                format_duration(result->user_ns).text, format_duration(result->system_ns).text,
                format_bytes(result->peak_bytes).text, result->gated ? ", whole run" : "");
    fputc('\n', stream);
}

static void print_ending(const struct result *result, bool has_heading, enum verbosity verbosity,
                         const struct terminal *terminal)
{
    print_regions(result, verbosity == VERBOSITY_VERBOSE, terminal);
    print_times(result, terminal);
    if (!has_heading)
        terminal_scope(terminal, &result->notes);
    terminal_notes(terminal, "\n", &result->notes, verbosity);
}

void stat_table_print_ending(const struct result *result, enum verbosity verbosity,
                             const struct terminal *terminal)
{
    print_ending(result, false, verbosity, terminal);
}

void stat_table_print(const struct result *result, const char *subject, enum verbosity verbosity,
                      const struct terminal *terminal)
{
    char *text = printable(subject, "");
    fputs("\nCounts for ", terminal->stream);
    terminal_print(terminal, STYLE_BOLD, "%s", text);
    free(text);
    if (result->rank >= 0)
        fprintf(terminal->stream, ", rank %lld", (long long)result->rank);
    if (result->runs > 1)
        fprintf(terminal->stream, ", mean of %s runs", format_count(result->runs).text);
    fputs(":\n", terminal->stream);
    terminal_scope(terminal, &result->notes);
    print_counts(result, "", true, verbosity == VERBOSITY_VERBOSE, terminal);
    print_ending(result, true, verbosity, terminal);
}

void stat_table_print_interval(const struct result *interval, uint64_t at_ns,
                               enum verbosity verbosity, const struct terminal *terminal)
{
    char time[32];
    snprintf(time, sizeof time, "%.3f s", (double)at_ns / NS_PER_S);
    print_counts(interval, time, at_ns == interval->elapsed_ns, verbosity == VERBOSITY_VERBOSE,
                 terminal);
}
