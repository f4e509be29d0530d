#include "output/profile/perf_report.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/profile/ranking_table.h"
#include "profile/facts.h"
#include "support/memory.h"
#include "support/printable.h"

enum { SHARE_WIDTH = 8, WEIGHT_WIDTH = 12 };

bool perf_columns_have(const struct perf_columns *columns, unsigned column)
{
    for (size_t i = 0; i < columns->len; i++)
        if (columns->at[i] == column)
            return true;
    return false;
}

static void add_column(struct perf_columns *columns, unsigned column)
{
    if (!perf_columns_have(columns, column))
        columns->at[columns->len++] = column;
}

static int add_field(struct perf_columns *fields, struct sort_keys *keys, const char *word,
                     struct tacho_error *error)
{
    static const char *const names[] = {"overhead", "overhead_children", "sample", "period"};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(word, names[i])) {
            add_column(fields, SHOWS_SELF + i);
            return 0;
        }
    }
    struct sort_keys one = {0};
    if (sort_keys_parse(&one, word, NULL) < 0 || !one.len || sort_key_is_field(one.at[0]))
        return sort_key_refuse(word, error);
    add_column(fields, one.at[0]);
    return sort_keys_parse(keys, word, error);
}

int perf_fields_parse(struct perf_columns *fields, struct sort_keys *keys, const char *text,
                      struct tacho_error *error)
{
    char *copy = text_copy(text), *rest = copy;
    int status = 0;
    for (char *word; !status && (word = strsep(&rest, ","));)
        status = add_field(fields, keys, word, error);
    free(copy);
    return status;
}

/* The part of the report that is about one event. */
struct perf_section {
    FILE *stream;
    const struct profile *profile;
    const struct ranking *ranking;
    const struct perf_report *report;
    const struct view_options *options;
    uint32_t event;
    bool has_children;
    struct perf_columns columns;
    size_t widths[COLUMN_CHOICES];
    VEC(const struct ranking_row *) rows;
    struct map threads;  /* by their id */
    struct map dsos;     /* by the address of their name */
    struct tree *graphs; /* by a row's group; empty where none is shown */
};

/* To perf, pid means a thread; and a function is of one binary, be that shown or not. */
static struct sort_keys keys_as_perf_means(const struct sort_keys *keys)
{
    struct sort_keys meant = *keys;
    for (size_t i = 0; i < meant.len; i++)
        if (meant.at[i] == SORT_PID && !sort_keys_have(keys, SORT_TID))
            meant.at[i] = SORT_TID;
    if (sort_keys_have(keys, SORT_SYMBOL) && !sort_keys_have(keys, SORT_DSO))
        meant.at[meant.len++] = SORT_DSO;
    return meant;
}

/* The one name that a filter leaves in a column, which then moves to the heading; or NULL. */
static const char *only_name(const struct filter *names, unsigned column)
{
    const struct name_list *list = column == SORT_COMM     ? &names->comms
                                   : column == SORT_DSO    ? &names->dsos
                                   : column == SORT_SYMBOL ? &names->symbols
                                                           : NULL;
    return list && list->texts.len == 1 && !strchr(*list->texts.at, ',') ? *list->texts.at : NULL;
}

static void choose_columns(struct perf_section *section, const struct sort_keys *keys)
{
    struct perf_columns *columns = &section->columns;
    *columns = section->report->fields;
    if (!columns->len) {
        if (section->profile->events.at[section->event].has_stacks && !section->options->hide_total)
            add_column(columns, SHOWS_CHILDREN);
        add_column(columns, SHOWS_SELF);
        if (section->options->show_samples)
            add_column(columns, SHOWS_SAMPLES);
        if (section->options->show_period)
            add_column(columns, SHOWS_PERIOD);
    }
    for (size_t i = 0; i < keys->len; i++)
        if (keys->len == 1 || !only_name(&section->report->names, keys->at[i]))
            add_column(columns, keys->at[i]);
    section->has_children = perf_columns_have(columns, SHOWS_CHILDREN);
}

static struct key_value value_of(const struct perf_section *section, const struct ranking_row *row,
                                 enum sort_key key)
{
    const struct sort_keys *keys = &section->ranking->keys;
    size_t place = 0;
    while (keys->at[place] != (key == SORT_PID ? SORT_TID : key))
        place++;
    return row->values[place];
}

static const struct profile_dso *dso_of(const struct perf_section *section,
                                        const struct ranking_row *row)
{
    const uint64_t *dso =
        map_find(&section->dsos, (uintptr_t)value_of(section, row, SORT_DSO).text);
    return &section->profile->dsos.at[*dso];
}

static bool takes_function(const struct perf_section *section, const struct profile_dso *dso,
                           const char *name)
{
    return filter_takes_code(&section->report->names,
                             &(struct code_names){dso->name, dso->path, .symbol = name});
}

/* Rows of functions are picked afterwards, so that they keep the share of what they call. */
static bool takes_tally(const struct perf_section *section, const struct profile_tally *tally)
{
    const struct profile *profile = section->profile;
    const struct profile_thread *thread = &profile->threads.at[tally->thread];
    const struct profile_function *sampled =
        frame_function(profile, profile->stacks.at[tally->stack].frames[0]);
    return filter_takes_thread(&section->report->names, thread->pid, thread->tid, tally->cpu,
                               thread->comm) &&
           (sort_keys_have(&section->ranking->keys, SORT_SYMBOL) ||
            takes_function(section, &profile->dsos.at[sampled->dso], sampled->name));
}

static bool takes_row(const struct perf_section *section, const struct ranking_row *row)
{
    return !sort_keys_have(&section->ranking->keys, SORT_SYMBOL) ||
           takes_function(section, dso_of(section, row), value_of(section, row, SORT_SYMBOL).text);
}

static struct weight weight_of(const struct perf_section *section, const struct ranking_row *row)
{
    return section->has_children ? row->shares.total : row->shares.self;
}

/* By the columns, from left to right. */
static int compare_rows(const void *a, const void *b, void *context)
{
    const struct perf_section *section = context;
    const struct ranking_row *x = *(const struct ranking_row *const *)a;
    const struct ranking_row *y = *(const struct ranking_row *const *)b;
    int result = 0;
    for (size_t i = 0; !result && i < section->columns.len; i++) {
        unsigned column = section->columns.at[i];
        if (column == SHOWS_CHILDREN) { /* callers before what they call */
            result = weight_compare(x->shares.total, y->shares.total)
                         ?: weight_compare(y->shares.self, x->shares.self);
        } else if (column == SHOWS_SAMPLES) {
            result = COMPARE(y->shares.self.samples, x->shares.self.samples);
        } else if (column >= SHOWS_SELF) {
            result = weight_compare(x->shares.self, y->shares.self);
        } else {
            struct key_value left = value_of(section, x, column);
            struct key_value right = value_of(section, y, column);
            result = key_values_compare(&left, &right, 1);
        }
    }
    return result ?: COMPARE(x, y);
}

static double percent_of(const struct perf_section *section, struct weight part)
{
    return 100 * weight_share(part, section->profile->events.at[section->event].weight);
}

static void choose_rows(struct perf_section *section)
{
    VEC_EACH(row, &section->ranking->rows)
        if (row->event == section->event && weight_of(section, row).samples &&
            takes_row(section, row) &&
            percent_of(section, weight_of(section, row)) >= section->options->percent_limit)
            VEC_PUSH(&section->rows, row);
    if (section->rows.len)
        qsort_r(section->rows.at, section->rows.len, sizeof(struct ranking_row *), compare_rows,
                section);
}

/* A sample goes whole into the graph of its own row. Each other row that it counts for gets the
 * part that starts at that row's frame. */
static void add_to_graphs(struct perf_section *section, const struct profile_tally *tally,
                          const uint32_t *first_alike, const struct profile_tally **last_added)
{
    const struct profile *profile = section->profile;
    const struct sort_keys *keys = &section->ranking->keys;
    struct profile_stack stack = profile->stacks.at[tally->stack];
    enum graph_order order = section->report->graph.order;
    bool inverted = order ? order == GRAPH_FROM_CALLEE : !section->has_children;
    struct key_value values[SORT_KEY_COUNT];
    for (uint32_t i = 0; i < (section->has_children ? stack.depth : 1); i++) {
        for (size_t k = 0; k < keys->len; k++)
            if (ranking_goes_by_frame(keys->at[k]))
                values[k] = ranking_frame_value(profile, stack.frames[i], keys->at[k]);
            else if (i == 0)
                values[k] = ranking_tally_value(profile, tally, keys->at[k]);
        uint32_t group =
            interner_find(&section->ranking->groups, values, keys->len * sizeof *values);
        if (group == NOT_INTERNED || !section->graphs[group].nodes.len ||
            last_added[group] == tally)
            continue;
        last_added[group] = tally;
        struct profile_stack part = inverted || i == 0
                                        ? (struct profile_stack){stack.frames + i, stack.depth - i}
                                        : (struct profile_stack){stack.frames, i + 1};
        tree_add(&section->graphs[group], profile, first_alike, part, inverted, tally->weight);
    }
}

static void build_graphs(struct perf_section *section)
{
    const struct profile *profile = section->profile;
    const struct graph_options *graph = &section->report->graph;
    size_t groups = section->ranking->groups.items.len;
    section->graphs = allocate(groups, sizeof *section->graphs);
    if (!profile->events.at[section->event].has_stacks || graph->kind == GRAPH_NONE)
        return;
    VEC_EACH(row, &section->rows)
        if (graph->kind == GRAPH_FRACTAL ||
            percent_of(section, weight_of(section, *row)) >= graph_percent_limit(graph))
            tree_start(&section->graphs[(*row)->group]);
    uint32_t *first_alike = tree_first_alike(profile);
    const struct profile_tally **last_added = allocate(groups, sizeof(struct profile_tally *));
    VEC_EACH(tally, &profile->tallies)
        if (tally->event == section->event && takes_tally(section, tally))
            add_to_graphs(section, tally, first_alike, last_added);
    free(last_added);
    free(first_alike);
}

static const char *title_of(const struct perf_section *section, unsigned column)
{
    static const char *const titles[COLUMN_CHOICES] = {
        [SORT_PID] = "    Pid:Command",   [SORT_TID] = "    Tid:Command",
        [SORT_DSO] = "Shared Object",     [SORT_SYMBOL] = "Symbol",
        [SORT_SRCFILE] = "Source File",   [SORT_SRCLINE] = "Source:Line",
        [SHOWS_SELF] = "Overhead",        [SHOWS_CHILDREN] = "Children",
        [SHOWS_SAMPLES] = "     Samples", [SHOWS_PERIOD] = "      Period",
    };
    if (column == SHOWS_SELF && section->has_children)
        return "    Self";
    return titles[column] ?: sort_key_title(&section->ranking->keys, column);
}

static char *key_text(const struct perf_section *section, const struct ranking_row *row,
                      enum sort_key key)
{
    struct key_value value = value_of(section, row, key);
    if (key == SORT_PID || key == SORT_TID) {
        const uint64_t *thread = map_find(&section->threads, value.number);
        return text_format("%7d:%s", (int)value.number, section->profile->threads.at[*thread].comm);
    }
    if (key == SORT_CPU)
        return text_format("%.3d", (int)value.number);
    if (key == SORT_SYMBOL)
        return text_format("[%c] %s%s", dso_of(section, row)->is_kernel ? 'k' : '.', value.text,
                           row->inlined ? " (inlined)" : "");
    return key_value_text(key, value, section->options->whole_names) ?: text_copy("??:0");
}

static char *cell_text(const struct perf_section *section, const struct ranking_row *row,
                       unsigned column)
{
    const char *separator = section->report->separator;
    if (column == SHOWS_SAMPLES || column == SHOWS_PERIOD)
        return text_format(" %*" PRIu64, separator ? 0 : WEIGHT_WIDTH - 1,
                           column == SHOWS_SAMPLES ? row->shares.self.samples
                                                   : row->shares.self.period);
    if (column >= SHOWS_SELF)
        return text_format(
            " %*.2f%%", separator ? 0 : SHARE_WIDTH - 2,
            percent_of(section, column == SHOWS_SELF ? row->shares.self : row->shares.total));
    char *raw = key_text(section, row, column), *safe = printable(raw, separator ?: "");
    free(raw);
    return safe;
}

static void put_cell(const struct perf_section *section, size_t place, const char *text, bool pads)
{
    size_t room = section->widths[place] - text_columns(text);
    fprintf(section->stream, "%s%s%*s", place ? section->report->separator ?: "  " : "", text,
            pads ? (int)room : 0, "");
}

static void measure_columns(struct perf_section *section)
{
    for (size_t i = 0; i < section->columns.len; i++) {
        section->widths[i] = text_columns(title_of(section, section->columns.at[i]));
        VEC_EACH(row, &section->rows) {
            char *text = cell_text(section, *row, section->columns.at[i]);
            section->widths[i] = MAX(section->widths[i], text_columns(text));
            free(text);
        }
    }
}

static void print_titles(const struct perf_section *section)
{
    FILE *stream = section->stream;
    const struct profile_event *event = &section->profile->events.at[section->event];
    const char *unit = " KMG";
    uint64_t samples = event->weight.samples - event->stand_ins;
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    char *name = printable(event->name, "");
    if (event->lacks_counts)
        fprintf(stream, "# Event '%s'\n", name);
    else
        fprintf(stream, "# Samples: %" PRIu64 "%c of event '%s'\n", samples, *unit, name);
    if (!event->lacks_periods)
        fprintf(stream, "# Event count (approx.): %" PRIu64 "\n", event->weight.period);
    fputs("#\n# ", stream);
    free(name);
    for (size_t i = 0; i < section->columns.len; i++)
        put_cell(section, i, title_of(section, section->columns.at[i]), true);
    fputc('\n', stream);
    if (section->report->separator)
        return;
    for (size_t i = 0; i < section->columns.len; i++) {
        fputs(i ? "  " : "# ", stream);
        for (size_t dots = 0; dots < section->widths[i]; dots++)
            fputc('.', stream);
    }
    fputs("\n#\n", stream);
}

static void print_row(const struct perf_section *section, const struct ranking_row *row)
{
    fputs(section->report->separator ? "" : "  ", section->stream);
    for (size_t i = 0; i < section->columns.len; i++) {
        char *text = cell_text(section, row, section->columns.at[i]);
        put_cell(section, i, text, i + 1 < section->columns.len);
        free(text);
    }
    fputc('\n', section->stream);
    struct tree *graph = &section->graphs[row->group];
    if (!graph->nodes.len)
        return;
    tree_finish(graph, section->profile);
    graph_print(section->stream, section->profile, graph,
                section->profile->events.at[section->event].weight, &section->report->graph);
    tree_free(graph);
}

static void print_section(struct perf_section section, const struct sort_keys *keys)
{
    choose_columns(&section, keys);
    choose_rows(&section);
    build_graphs(&section);
    measure_columns(&section);
    if (section.options->verbosity != VERBOSITY_QUIET)
        print_titles(&section);
    VEC_EACH(row, &section.rows)
        print_row(&section, *row);
    fputs("\n\n", section.stream);
    VEC_FREE(&section.rows);
    free(section.graphs);
}

static void print_preamble(const struct perf_section *section)
{
    static const enum sort_key filtered[] = {SORT_DSO, SORT_COMM, SORT_SYMBOL};
    fputs("# --header shows the machine and the command.\n#\n", section->stream);
    for (size_t i = 0; i < COUNT_OF(filtered); i++) {
        char *name = printable(only_name(&section->report->names, filtered[i]) ?: "", "");
        if (*name)
            fprintf(section->stream, "# %s: %s\n", sort_key_name(NULL, filtered[i]), name);
        free(name);
    }
    if (profile_knows(section->profile, FACT_LOSSES))
        fprintf(section->stream, "#\n# Total Lost Samples: %" PRIu64 "\n#\n",
                section->profile->lost);
}

void perf_report_print(FILE *stream, const struct profile *profile, uint32_t event,
                       const struct sort_keys *keys, const struct perf_report *report,
                       const struct view_options *options)
{
    struct sort_keys meant = keys_as_perf_means(keys);
    struct ranking ranking;
    ranking_start(&ranking, profile, &meant);
    struct perf_section section = {stream, profile, &ranking, report, .options = options};
    for (size_t i = 0; i < profile->threads.len; i++)
        *map_at(&section.threads, profile->threads.at[i].tid) = i;
    for (size_t i = 0; i < profile->dsos.len; i++)
        *map_at(&section.dsos, (uintptr_t)profile->dsos.at[i].name) = i;
    VEC_EACH(tally, &profile->tallies)
        if (takes_tally(&section, tally))
            ranking_add(&ranking, tally, profile->stacks.at[tally->stack]);
    ranking_finish(&ranking, false);

    bool has_comments = options->verbosity != VERBOSITY_QUIET;
    if (has_comments)
        print_preamble(&section);
    for (; section.event < profile->events.len; section.event++)
        if (profile->events.at[section.event].weight.samples &&
            (event == PROFILE_NONE || event == section.event))
            print_section(section, keys);
    if (has_comments) /* scripts count on three lines here */
        fputs("#\n# (Tip: -o profile.html writes a page to explore)\n#\n", stream);
    map_free(&section.threads);
    map_free(&section.dsos);
    ranking_free(&ranking);
}

void perf_stats_print(FILE *stream, const struct profile *profile)
{
    fprintf(stream, "\nAggregated stats:\n%16s events: %10" PRIu64 "\n", "SAMPLE",
            profile->samples_taken);
    if (profile->lost)
        fprintf(stream, "%16s events: %10" PRIu64 "\n", "LOST_SAMPLES", profile->lost);
    VEC_EACH(event, &profile->events) {
        char *name = printable(event->name, "");
        if (event->weight.samples)
            fprintf(stream, "%s stats:\n%16s events: %10" PRIu64 "\n", name, "SAMPLE",
                    event->weight.samples - event->stand_ins);
        free(name);
    }
}
