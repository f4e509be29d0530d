#include <unistd.h>

#include "base/text.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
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

#define FORMATS "table|json|csv|folded|html|svg|pprof|firefox"
#define TREE_PERCENT_LIMIT 0.5

enum report_format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_FOLDED,
    FORMAT_HTML,
    FORMAT_SVG,
    FORMAT_PPROF,
    FORMAT_FIREFOX,
    FORMAT_UNSET,
};

/* The formats that no option shapes. Like folded text, they hold stacks rather than rows. */
static const struct {
    void (*write)(FILE *stream, const struct profile *profile, uint32_t event);
    bool holds_all_events;
} exports[FORMAT_UNSET] = {
    [FORMAT_HTML] = {html_write, true},
    [FORMAT_SVG] = {svg_write, false},
    [FORMAT_PPROF] = {pprof_write, true},
    [FORMAT_FIREFOX] = {firefox_write, false},
};

enum tree_side { TREE_TOP, TREE_BOTTOM, TREE_NONE };

struct report_settings {
    struct text_list inputs;
    const char *output, *separator, *event;
    const char *callers, *callees, *source;
    enum report_format format;
    enum tree_side tree;
    bool stats, by_total, header, header_only;
    bool call_graph_lacks_value, sorts_in_vain;
    struct sort_keys keys;
    struct view_options view;
    struct reading_options reading;
};

static int parse_sort(const struct cli_option *option UNUSED, const char *text, void *field,
                      struct tacho_error *error)
{
    return sort_keys_parse(field, text, error);
}

static int take_call_graph_word(struct report_settings *settings, const char *word,
                                struct tacho_error *error)
{
    if (text_equal(word, "none"))
        settings->tree = TREE_NONE;
    else if (text_equal(word, "callee"))
        settings->tree = TREE_BOTTOM;
    else if (text_equal(word, "folded"))
        settings->format = FORMAT_FOLDED;
    else if (!text_equal(word, "graph") && !text_equal(word, "caller") &&
             !text_equal(word, "function") &&
             parse_percent(NULL, word, &settings->view.percent_limit, NULL) < 0) {
        error_describe(error, -EINVAL, "tacho has no '%s' call graph", word);
        error_remedy(error, "Use --tree top, --tree bottom or --format folded.");
        return -EINVAL;
    }
    return 0;
}

/* perf's spelling: -g graph,0.5,callee */
static int parse_call_graph(const struct cli_option *option UNUSED, const char *text, void *field,
                            struct tacho_error *error)
{
    struct report_settings *settings = field;
    settings->tree = TREE_TOP;
    settings->call_graph_lacks_value = !text;
    char *copy = text_copy(text ?: "graph"), *rest = copy;
    int status = 0;
    for (char *word; !status && (word = strsep(&rest, ","));)
        status = take_call_graph_word(settings, word, error);
    if (settings->format == FORMAT_FOLDED)
        settings->tree = TREE_NONE;
    free(copy);
    return status;
}

#define AT(member) offsetof(struct report_settings, member)

static const struct cli_option view_options[] = {
    {'i', "input", "FILE", parse_texts, AT(inputs),
     "a recording, or - for the standard input; several are merged (default: perf.data)"},
    {'s', "sort", "KEY,...", parse_sort, AT(keys),
     "a row for each comm, pid, tid, cpu, rank, region, dso, symbol, srcfile or srcline (default: "
     "symbol,dso)"},
    {0, "tree", "top|bottom", parse_choice, AT(tree),
     "the call tree, from the outermost functions or from the sampled ones"},
    {'g', "call-graph", "[graph,LIMIT,caller|callee]", parse_call_graph, 0,
     "the same, as perf spells it"},
    {0, "callers", "FUNCTION", parse_text, AT(callers), "what calls this function"},
    {0, "callees", "FUNCTION", parse_text, AT(callees), "what this function calls"},
    {0, "source", "FUNCTION", parse_text, AT(source),
     "this function's source, with each line's share"},
    {0, "stats", NULL, parse_switch, AT(stats), "only the number of samples of each event"},
    {0, "header", NULL, parse_switch, AT(header),
     "start with the machine, the command and the events"},
    {0, "header-only", NULL, parse_switch, AT(header_only), "show only those"},
    {'e', "event", "NAME", parse_text, AT(event), "only this event"},
    {'c', NULL, "NAME,...", parse_names, AT(reading.replay.filter.comms), NULL},
    {'C', NULL, "LIST", parse_cpu_set, AT(reading.replay.filter.cpus), NULL},
    {0, "group", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct cli_option output_options[] = {
    {0, "format", FORMATS, parse_choice, AT(format),
     "how to write it (default: table, or by the ending of -o)"},
    {'o', "output", "FILE", parse_text, AT(output), "write here, not to the standard output"},
    {'n', "show-nr-samples", NULL, parse_switch, AT(view.show_samples),
     "show the number of samples"},
    {0, "show-total-period", NULL, parse_switch, AT(view.show_period),
     "show the number of events that the samples stand for"},
    {0, "children", NULL, parse_switch, AT(by_total), "order the rows by total share, not by self"},
    {0, "no-children", NULL, parse_switch, AT(view.hide_total), "show self alone"},
    {0, "percent-limit", "PERCENT", parse_percent, AT(view.percent_limit),
     "leave out rows with a smaller share (default: 0.5 in a tree; 40 rows on a terminal)"},
    {'t', "field-separator", "SEP", parse_separator, AT(separator),
     "CSV, with this between fields"},
    {'x', NULL, "SEP", parse_separator, AT(separator), NULL},
    {'q', "quiet", NULL, parse_quiet, AT(view.verbosity),
     "leave out headings, and notes unless they say that a number is incomplete"},
    {'v', "verbose", NULL, parse_verbose, AT(view.verbosity),
     "add notes on how the numbers came about"},
    {0, "stdio", NULL, parse_nothing, 0, NULL},
    {0},
};

#define USE_THE_PAGE "`tacho report -o profile.html` writes a page to explore."

static const struct refused_option refused[] = {
    {0, "tui", USE_THE_PAGE},
    {0, "gtk", USE_THE_PAGE},
    {0, "stdio2", USE_THE_PAGE},
    {'G', "inverted", "Use --tree top or --tree bottom."},
    {'p', "parent", "Use --callers FUNCTION."},
    {0, "exclude-other", "Use --callees FUNCTION."},
    {'F', "fields", "Use --sort, -n and --show-total-period, or --format csv."},
    {'H', "hierarchy", "Give --sort several keys."},
    {'T', "threads", "Use --sort comm,tid."},
    {'U', "hide-unresolved", "Use --dsos."},
    {'b', "branch-stack", "tacho reads branch records only as call stacks."},
    {0, "branch-history", "tacho reads branch records only as call stacks."},
    {0, "mem-mode", "`tacho script -F +addr,+weight` prints data addresses."},
    {'w', "column-widths", "Use --full-names."},
    {'I', "show-info", "Use --header."},
    {'M', "disassembler-style", "tacho does not disassemble; use --source FUNCTION."},
    {0, "asm-raw", "tacho does not disassemble; use --source FUNCTION."},
    {0, "show-cpu-utilization", "Use --sort dso."},
    {0, "tasks", "Use --sort comm,pid,tid."},
    {0, "mmaps", "Use --sort pid,dso."},
    {0},
};

static enum report_format choose_format(const struct report_settings *settings)
{
    static const char *const endings[FORMAT_UNSET] = {
        ".txt", ".json", ".csv", ".folded", ".html", ".svg", ".pb.gz", ".firefox.json",
    };
    if (settings->format != FORMAT_UNSET)
        return settings->format;
    return settings->separator
               ? FORMAT_CSV
               : (enum report_format)format_by_ending(settings->output, endings, FORMAT_UNSET);
}

static bool holds_stacks(enum report_format format)
{
    return format == FORMAT_FOLDED || exports[format].write;
}

static bool shows_tree(const struct report_settings *settings)
{
    return settings->tree != TREE_NONE || settings->callers || settings->callees;
}

/* -g may have its value as a word of its own. */
static int take_words(struct report_settings *settings, char **words, struct tacho_error *error)
{
    for (; *words; words++) {
        if (!settings->call_graph_lacks_value || text_equal(*words, "-") ||
            access(*words, F_OK) == 0)
            VEC_PUSH(&settings->inputs.texts, *words);
        else if (parse_call_graph(NULL, *words, settings, error) < 0)
            return -EINVAL;
    }
    if (!settings->inputs.texts.len)
        VEC_PUSH(&settings->inputs.texts, DEFAULT_RECORDING);
    return 0;
}

/* The first option given that the chosen view has no use for, or NULL. */
static const char *idle_option(const struct report_settings *settings)
{
    const struct view_options *view = &settings->view;
    bool is_fixed = exports[settings->format].write || settings->header_only;
    bool lacks_shares = is_fixed || settings->stats;
    if (is_fixed && (view->show_samples || view->show_period))
        return view->show_samples ? "-n" : "--show-total-period";
    if (lacks_shares && (view->hide_total || view->percent_limit >= 0))
        return view->hide_total ? "--no-children" : "--percent-limit";
    if (settings->by_total && (lacks_shares || settings->format == FORMAT_FOLDED ||
                               settings->source || settings->tree == TREE_BOTTOM))
        return "--children";
    return NULL;
}

static int check_shaping(const struct report_settings *settings, struct tacho_error *error)
{
    const struct view_options *view = &settings->view;
    const char *idle = idle_option(settings);
    if (idle)
        return fail_with(error, -EINVAL, "%s does not apply to %s", idle,
                         settings->header_only           ? "--header-only"
                         : settings->stats               ? "--stats"
                         : settings->source              ? "--source"
                         : settings->tree == TREE_BOTTOM ? "--tree bottom"
                                                         : "this format");
    if (settings->by_total && view->hide_total)
        return fail_with(error, -EINVAL, "choose one of --children and --no-children");
    if (settings->format == FORMAT_FOLDED && view->show_samples && view->show_period)
        return fail_with(error, -EINVAL,
                         "a folded stack has one number: choose -n or --show-total-period");
    return 0;
}

static int finish_settings(struct report_settings *settings, char **words,
                           struct tacho_error *error)
{
    if (take_words(settings, words, error) < 0)
        return -EINVAL;
    settings->format = choose_format(settings);
    settings->view.whole_names = settings->reading.full_names;

    int views = (settings->tree != TREE_NONE) + !!settings->callers + !!settings->callees +
                !!settings->source;
    if (views + settings->stats + settings->header_only > 1)
        return fail_with(
            error, -EINVAL,
            "choose one of --tree, --callers, --callees, --source, --stats and --header-only");
    if (views && settings->format != FORMAT_TABLE)
        return fail_with(error, -EINVAL,
                         "--tree, --callers, --callees and --source come only as tables");
    if ((settings->stats || settings->keys.len) && holds_stacks(settings->format))
        return fail_with(error, -EINVAL, "--stats and --sort come only as a table, JSON or CSV");
    if (settings->stats && settings->event)
        return fail_with(error, -EINVAL, "--stats lists every event, so -e cannot go with it");
    if ((settings->header || settings->header_only) && settings->format != FORMAT_TABLE)
        return fail_with(error, -EINVAL, "--header comes only with a table");
    if (settings->separator && settings->format != FORMAT_CSV)
        return fail_with(error, -EINVAL, "a field separator goes only with CSV");
    if (check_shaping(settings, error) < 0)
        return -EINVAL;
    settings->sorts_in_vain = views && settings->keys.len;
    if (!settings->keys.len)
        settings->keys = (struct sort_keys){{SORT_SYMBOL, SORT_DSO}, 2};
    return reading_options_check(&settings->reading, error);
}

static struct load_options what_to_load(const struct report_settings *settings,
                                        struct ranking *ranking)
{
    struct load_options load = {
        .replay = settings->reading.replay,
        .naming = reading_options_naming(&settings->reading),
        .cpus = sort_keys_have(&settings->keys, SORT_CPU),
        .timeline = settings->format == FORMAT_HTML || settings->format == FORMAT_FIREFOX,
    };
    load.naming.lines |= settings->source || settings->format == FORMAT_PPROF ||
                         sort_keys_have(&settings->keys, SORT_SRCLINE) ||
                         sort_keys_have(&settings->keys, SORT_SRCFILE);
    if (settings->stats)
        load.depth = filter_looks_at_code(&load.replay.filter) ? LOAD_SAMPLED_FRAMES : LOAD_COUNTS;
    if (settings->header_only)
        load.depth = LOAD_COUNTS;
    if (!holds_stacks(settings->format) && !shows_tree(settings) && !settings->source) {
        load.sink = ranking_add;
        load.sink_context = ranking;
    }
    return load;
}

static void write_stats(const struct report_settings *settings, const struct profile *profile,
                        const struct terminal *out)
{
    if (settings->format == FORMAT_JSON)
        stats_write_json(out->stream, profile);
    else if (settings->format == FORMAT_CSV)
        stats_write_csv(out->stream, profile, settings->separator ?: ",");
    else
        stats_print(profile, out);
}

static void write_ranking(struct report_settings *settings, struct ranking *ranking, uint32_t event,
                          const struct terminal *out)
{
    ranking_finish(ranking, settings->by_total);
    limit_rows(&settings->view, out);
    if (settings->format == FORMAT_JSON)
        ranking_write_json(out->stream, ranking, event, &settings->view);
    else if (settings->format == FORMAT_CSV)
        ranking_write_csv(out->stream, ranking, event, &settings->view, settings->separator ?: ",");
    else
        ranking_print(ranking, event, &settings->view, out);
}

static void write_tree(struct report_settings *settings, struct profile *profile, uint32_t event,
                       const bool *focus, const struct terminal *out)
{
    if (!profile->events.at[event].has_stacks)
        notes_add(&profile->notes, NOTE_CAVEAT, "no-stacks",
                  "The recording has no call stacks; `tacho record` takes them by default.");
    if (settings->view.percent_limit < 0)
        settings->view.percent_limit = TREE_PERCENT_LIMIT;
    bool inverted = settings->tree == TREE_BOTTOM || settings->callers;
    struct tree_options shape = {event, inverted, focus, inverted && settings->view.hide_total};
    tree_print(profile, &shape, &settings->view, out);
}

static void write_export(const struct report_settings *settings, struct profile *profile,
                         uint32_t event, FILE *stream)
{
    bool is_folded = settings->format == FORMAT_FOLDED;
    bool counts = is_folded ? !settings->view.show_period : settings->format == FORMAT_FIREFOX;
    if (counts && profile_counts_mislead(profile, event))
        notes_add(&profile->notes, NOTE_CAVEAT, "counts-mislead",
                  "This format counts samples, but those of %s differ widely in weight, so its "
                  "shares will mislead. %s weighs them.",
                  profile->events.at[event].name,
                  is_folded ? "--show-total-period" : "--format html");
    if (is_folded)
        folded_write(stream, profile, event, &settings->view);
    else
        exports[settings->format].write(stream, profile, event);
}

static int write_report(struct report_settings *settings, struct profile *profile,
                        struct ranking *ranking, bool *chosen, struct output_file *file,
                        struct tacho_error *error)
{
    const char *function_name = settings->callers ?: settings->callees ?: settings->source;
    uint32_t event = profile_main_event(profile);
    int status = settings->event ? profile_find_event(profile, settings->event, &event, error) : 0;
    if (!status && function_name)
        status = profile_find_functions(profile, function_name, chosen, error);
    if (!status && settings->source)
        status = source_check(profile, chosen, error);
    if (status < 0)
        return status;
    if (settings->sorts_in_vain)
        notes_add(&profile->notes, NOTE_CAVEAT, "sort-ignored",
                  "--sort does not apply to trees and source, which go by function.");
    bool is_export = holds_stacks(settings->format);
    if (!settings->event && (is_export ? !exports[settings->format].holds_all_events
                                       : shows_tree(settings) || settings->source))
        profile_note_other_events(profile, event);

    struct terminal out = terminal_of(output_file_begin(file));
    if (settings->header || settings->header_only)
        VEC_EACH(recording, &profile->recordings)
            fputs(recording->header, out.stream);
    if (settings->header_only)
        return 0;
    if (settings->source)
        source_print(profile, &(struct source_view){event, chosen, settings->reading.replay.symfs},
                     &settings->view, &out);
    else if (is_export)
        write_export(settings, profile, event, out.stream);
    else if (settings->stats)
        write_stats(settings, profile, &out);
    else if (shows_tree(settings))
        write_tree(settings, profile, event, function_name ? chosen : NULL, &out);
    else
        write_ranking(settings, ranking, settings->event ? event : PROFILE_NONE, &out);
    return 0;
}

static int run_report(void *data, char **words)
{
    struct report_settings *settings = data;
    struct tacho_error error;
    if (finish_settings(settings, words, &error) < 0)
        return complain(&error, EXIT_USAGE);
    struct output_file file;
    bool for_a_program = exports[settings->format].write;
    const char *const *paths = settings->inputs.texts.at;
    size_t count = settings->inputs.texts.len;
    int refusal = open_results(&file, settings->output, for_a_program, paths, count);
    if (refusal)
        return refusal;

    struct profile profile = {0};
    struct ranking ranking;
    ranking_start(&ranking, &profile, &settings->keys);
    int status =
        load_with_progress(&profile, paths, count, what_to_load(settings, &ranking), &error);
    bool *chosen = allocate(profile.functions.len, sizeof *chosen);
    if (!status)
        status = write_report(settings, &profile, &ranking, chosen, &file, &error);
    free(chosen);
    status = close_results(&file, &profile.notes, settings->view.verbosity, status, &error);
    ranking_free(&ranking);
    profile_free(&profile);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "show where a recording's samples fell",
    .usage = "[OPTION...] [FILE...]",
    .description =
        "Reads recordings made by tacho, perf or simpleperf, and shows each function's share of "
        "the events: self, for its own code, and total, with all that it calls. Recursion counts "
        "once, and inlined functions count as functions.\n"
        "With filters, shares are of the samples that pass them.",
    .examples =
        "tacho report\nShow the hottest functions of perf.data.\n"
        "tacho report --callers parse\nSee where the calls of that function come from.\n"
        "tacho report --source solve\nShow the hot lines of one function.\n"
        "tacho report --region request --slowest 1%\nSee why the slowest requests are slow.\n"
        "tacho report -o profile.html\nWrite a flame graph and a timeline as one page.",
    .groups =
        (const struct option_group[]){
            {"What to show", view_options, 0, refused},
            {"How to show it", output_options, 0, NULL},
            {"Filters", filter_option_table, AT(reading), refused_reading_options},
            {"Symbols", symbol_option_table, AT(reading), NULL},
            {0},
        },
    .settings_size = sizeof(struct report_settings),
    .defaults = &(const struct report_settings){.format = FORMAT_UNSET,
                                                .tree = TREE_NONE,
                                                .view.percent_limit = LIMIT_UNSET},
    .run = run_report,
};
