#include <unistd.h>

#include "base/text.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
#include "output/browser/browser.h"
#include "output/profile/task_tree.h"
#include "output/profile/views.h"

#define FORMAT_UNSET VIEW_FORMAT_COUNT

enum { SHORTEST_SLICE_NS = 100000, USUAL_SLICE_NS = 100000000 };

enum tree_side { TREE_TOP, TREE_BOTTOM, TREE_NONE };

struct report_settings {
    struct text_list inputs;
    const char *output;
    bool branches;
    const char *callers, *callees, *source;
    enum tree_side tree;
    bool with_code, stats, tasks, header, header_only, tui, stdio;
    bool call_graph_lacks_value;
    struct view_request request;
    struct reading_options reading;
};

static int take_call_graph_word(struct report_settings *settings, const char *word,
                                struct tacho_error *error)
{
    if (text_equal(word, "none"))
        settings->tree = TREE_NONE;
    else if (text_equal(word, "callee"))
        settings->tree = TREE_BOTTOM;
    else if (text_equal(word, "folded"))
        settings->request.format = VIEW_AS_FOLDED;
    else if (!text_equal(word, "graph") && !text_equal(word, "caller") &&
             !text_equal(word, "function") &&
             parse_percent(NULL, word, &settings->request.options.percent_limit, NULL) < 0) {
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
    settings->call_graph_lacks_value = !text;
    if (settings->request.perf_text)
        return graph_options_parse(&settings->request.perf.graph, text ?: "graph", error);
    settings->tree = TREE_TOP;
    char *copy = text_copy(text ?: "graph"), *rest = copy;
    int status = 0;
    for (char *word; !status && (word = strsep(&rest, ","));)
        status = take_call_graph_word(settings, word, error);
    if (settings->request.format == VIEW_AS_FOLDED)
        settings->tree = TREE_NONE;
    free(copy);
    return status;
}

static int parse_fields(const struct cli_option *option UNUSED, const char *text, void *field,
                        struct tacho_error *error)
{
    struct view_request *request = field;
    if (request->perf_text)
        return perf_fields_parse(&request->perf.fields, &request->keys, text, error);
    error_describe(error, -EINVAL, "tacho takes perf's list of columns only under the name perf");
    error_remedy(error, "Use --sort, -n and --show-total-period, or --format csv.");
    return -EINVAL;
}

static int parse_quantum(const struct cli_option *option, const char *text, void *field,
                         struct tacho_error *error)
{
    int status = parse_duration(option, text, field, error);
    if (status == 0 && *(uint64_t *)field < SHORTEST_SLICE_NS)
        return fail_with(error, -EINVAL, "the shortest slice is 100us");
    return status;
}

#define AT(member) offsetof(struct report_settings, member)

static const struct cli_option what_to_show[] = {
    {'i', "input", "FILE", parse_texts, AT(inputs),
     "a recording, or - for the standard input; several are merged (default: perf.data)"},
    {'s', "sort", "KEY,...", parse_sort, AT(request.keys),
     "a row for each comm, pid, tid, cpu, rank, region, waker, time, dso, symbol, srcfile, srcline "
     "or addr, or "
     "for each value of a tracepoint's field (default: symbol,dso)"},
    {0, "time-quantum", "TIME", parse_quantum, AT(request.slice_ns),
     "the length of each slice for --sort time (default: 100ms)"},
    {0, "wakers", NULL, parse_switch, AT(request.follows_wakers),
     "let each wait's stack go on into that of the thread which ended it"},
    {0, "tui", NULL, parse_switch, AT(tui), "browse the profile in the terminal; ? lists the keys"},
    {0, "tree", "top|bottom", parse_choice, AT(tree),
     "the call tree, from the outermost functions or from the sampled ones"},
    {'g', "call-graph", "[graph,LIMIT,caller|callee]", parse_call_graph, 0,
     "the same, as perf spells it"},
    {0, "callers", "FUNCTION", parse_text, AT(callers), "what calls this function"},
    {0, "callees", "FUNCTION", parse_text, AT(callees), "what this function calls"},
    {0, "source", "FUNCTION", parse_text, AT(source),
     "this function's source, with each line's share"},
    {'b', "branch-stack", NULL, parse_switch, AT(branches),
     "the most taken branches, with their mispredicts and cycles, from `record -b`"},
    {0, "stats", NULL, parse_switch, AT(stats), "only the number of samples of each event"},
    {0, "tasks", NULL, parse_switch, AT(tasks),
     "only the threads, each under the one that started it"},
    {0, "header", NULL, parse_switch, AT(header),
     "start with the machine, the command and the events"},
    {0, "header-only", NULL, parse_switch, AT(header_only), "show only those"},
    {'e', "event", "NAME", parse_text, AT(request.event), "only this event"},
    {0, "per-core-type", NULL, parse_switch, AT(request.core_types_apart),
     "on a hybrid CPU, show each type of core's part of an event by itself"},
    {'c', NULL, "NAME,...", parse_names, AT(reading.replay.filter.comms), NULL},
    {'C', NULL, "LIST", parse_cpu_set, AT(reading.replay.filter.cpus), NULL},
    {0, "group", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct cli_option output_options[] = {
    {0, "format", VIEW_FORMATS, parse_choice, AT(request.format),
     "how to write it (default: table, or by the ending of -o)"},
    {'o', "output", "FILE", parse_text, AT(output), "write here, not to the standard output"},
    {0, "with-code", NULL, parse_switch, AT(with_code),
     "put the source and the instructions of the hot functions in the page"},
    {'n', "show-nr-samples", NULL, parse_switch, AT(request.options.show_samples),
     "show the number of samples"},
    {0, "show-total-period", NULL, parse_switch, AT(request.options.show_period),
     "show the number of events that the samples stand for"},
    {0, "children", NULL, parse_switch, AT(request.by_total),
     "order the rows by total share, not by self"},
    {0, "no-children", NULL, parse_switch, AT(request.options.hide_total), "show self alone"},
    {0, "percent-limit", "PERCENT", parse_percent, AT(request.options.percent_limit),
     "leave out rows with a smaller share (default: 0.5 in a tree; 40 rows on a terminal)"},
    {'t', "field-separator", "SEP", parse_separator, AT(request.separator),
     "CSV, with this between fields"},
    {'x', NULL, "SEP", parse_separator, AT(request.separator), NULL},
    {'q', "quiet", NULL, parse_quiet, AT(request.options.verbosity),
     "leave out headings, and notes unless they say that a number is incomplete"},
    {'v', "verbose", NULL, parse_verbose, AT(request.options.verbosity),
     "add notes on how the numbers came about"},
    {0, "stdio", NULL, parse_switch, AT(stdio), NULL},
    {0, "perf-text", NULL, parse_switch, AT(request.perf_text), NULL},
    {'F', "fields", "FIELD,...", parse_fields, AT(request), NULL},
    {0},
};

#define USE_THE_PAGE "`tacho report -o profile.html` writes a page to explore."

static const struct refused_option refused[] = {
    {0, "gtk", USE_THE_PAGE},
    {0, "stdio2", USE_THE_PAGE},
    {'G', "inverted", "Use --tree top or --tree bottom."},
    {'p', "parent", "Use --callers FUNCTION."},
    {0, "exclude-other", "Use --callees FUNCTION."},
    {'H', "hierarchy", "Give --sort several keys."},
    {'T', "threads", "Use --sort comm,tid."},
    {'U', "hide-unresolved", "Use --dsos."},
    {0, "branch-history", "Use --branch-stack, or `tacho script -F +brstacksym`."},
    {0, "mem-mode", "`tacho script -F +addr,+weight` prints data addresses."},
    {'w', "column-widths", "Use --full-names."},
    {'I', "show-info", "Use --header."},
    {'M', "disassembler-style", "Use `tacho annotate -M`."},
    {0, "asm-raw", "Use `tacho annotate`."},
    {0, "show-cpu-utilization", "Use --sort dso."},
    {0, "mmaps", "Use `tacho script --show-mmap-events`."},
    {'m', "modules", "Modules are always named."},
    {0, "full-source-path", "Use --full-names."},
    {0, "ignore-callees", "Use --callers FUNCTION."},
    {0, "objdump", "Use `tacho annotate`."},
    {0, "percent-type", "Use `tacho annotate`."},
    {0, "prefix", "Use `tacho annotate`."},
    {0, "prefix-strip", "Use `tacho annotate`."},
    {0, "raw-trace", "`tacho script` prints each sample."},
    {0, "samples", "`tacho script` prints each sample."},
    {0, "ns", "`tacho script` prints each sample."},
    {0, "socket-filter", "Give -C the socket's CPUs."},
    {0, "total-cycles", "Use --branch-stack."},
    {0, "disable-order", NULL},
    {0, "group-sort-idx", NULL},
    {0, "pretty", NULL},
    {0, "show-ref-call-graph", NULL},
    {0, "skip-empty", NULL},
    {0},
};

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
        VEC_PUSH(&settings->inputs.texts, default_input());
    return 0;
}

static enum view_format choose_format(const struct report_settings *settings)
{
    static const char *const endings[VIEW_FORMAT_COUNT] = {
        ".txt", ".json", ".csv", ".folded", ".html", ".svg", ".pb.gz", ".firefox.json",
    };
    if (settings->request.format != FORMAT_UNSET)
        return settings->request.format;
    return settings->request.separator && !settings->request.perf_text
               ? VIEW_AS_CSV
               : (enum view_format)format_by_ending(settings->output, endings, COUNT_OF(endings));
}

/* NULL if several were asked for. */
static const struct view *choose_view(const struct report_settings *settings)
{
    const struct {
        bool given;
        const char *option;
    } choices[] = {
        {settings->tree == TREE_TOP, "--tree top"},
        {settings->tree == TREE_BOTTOM, "--tree bottom"},
        {settings->branches, "--branch-stack"},
        {settings->callers, "--callers"},
        {settings->callees, "--callees"},
        {settings->source, "--source"},
        {settings->stats, "--stats"},
        {settings->with_code, "--with-code"},
        {settings->tui, "--tui"},
        {settings->header_only, "--header-only"},
    };
    const char *option = NULL;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].given && option)
            return NULL;
        option = choices[i].given ? choices[i].option : option;
    }
    return view_find(option, settings->request.format);
}

/* In place of tacho's table, perf has the browser on a terminal, and elsewhere its own table. */
static const struct view *view_as_perf(struct report_settings *settings)
{
    struct view_request *request = &settings->request;
    request->perf.separator = request->separator;
    request->separator = NULL;
    if (!request->keys.len)
        request->keys = (struct sort_keys){{SORT_COMM, SORT_DSO, SORT_SYMBOL}, .len = 3};
    settings->tui = !settings->stdio && !settings->output && !settings->header &&
                    !request->perf.separator && !request->perf.fields.len && isatty(STDIN_FILENO) &&
                    isatty(STDOUT_FILENO);
    if (!settings->tui)
        request->perf.names = filter_take_names(&settings->reading.replay.filter);
    return view_find(settings->tui ? "--tui" : PERF_VIEW, VIEW_AS_TABLE);
}

/* The first option given that the view has no use for, or NULL. */
static const char *idle_option(const struct view *view, const struct view_request *request)
{
    const struct {
        bool given;
        enum view_use use;
        const char *option;
    } options[] = {
        {request->options.show_samples, USES_WEIGHTS, "-n"},
        {request->options.show_period, USES_WEIGHTS, "--show-total-period"},
        {request->options.hide_total, USES_SHARES, "--no-children"},
        {request->options.percent_limit >= 0, USES_SHARES, "--percent-limit"},
        {request->by_total, USES_CHILDREN, "--children"},
        {request->follows_wakers, USES_WAITS, "--wakers"},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].given && !(view->uses & options[i].use))
            return options[i].option;
    return NULL;
}

static int check_fit(const struct report_settings *settings, const struct view *view,
                     struct tacho_error *error)
{
    const struct view_request *request = &settings->request;
    if (settings->with_code && (!view || request->format != VIEW_AS_HTML || request->keys.len))
        return fail_with(error, -EINVAL,
                         "--with-code comes only as a page, and with no other view or --sort: give "
                         "-o FILE.html");
    if (!view)
        return fail_with(error, -EINVAL,
                         "choose one of --tui, --tree, --callers, --callees, --source, --stats, "
                         "--branch-stack and --header-only");
    if (!(view->formats >> request->format & 1))
        return fail_with(error, -EINVAL, "%s: views of this kind come only as %s", view->option,
                         view->formats >> VIEW_AS_JSON & 1 ? "a table, JSON or CSV" : "tables");
    /* perf's command lines for trees have --sort, so there it only gets a note. */
    if (request->keys.len && !view->option && !(view->uses & USES_SORT))
        return fail_with(error, -EINVAL, "--sort comes only as a table, JSON or CSV");
    if (request->slice_ns && !sort_keys_have(&request->keys, SORT_TIME))
        return fail_with(error, -EINVAL, "--time-quantum needs --sort time");
    if (request->event && !(view->uses & USES_EVENT))
        return fail_with(error, -EINVAL, "%s lists every event, so -e cannot go with it",
                         view->option);
    if (settings->tui && (settings->output || !isatty(STDOUT_FILENO)))
        return fail_with(error, -EINVAL, "--tui needs a terminal: leave it out to write a table");
    if (settings->header && request->format != VIEW_AS_TABLE)
        return fail_with(error, -EINVAL, "--header comes only with a table");
    if (request->separator && request->format != VIEW_AS_CSV)
        return fail_with(error, -EINVAL, "a field separator goes only with CSV");
    if (idle_option(view, request))
        return fail_with(error, -EINVAL, "%s does not apply to %s", idle_option(view, request),
                         view->option ?: "this format");
    if (request->by_total && request->options.hide_total)
        return fail_with(error, -EINVAL, "choose one of --children and --no-children");
    if (request->format == VIEW_AS_FOLDED && request->options.show_samples &&
        request->options.show_period)
        return fail_with(error, -EINVAL,
                         "a folded stack has one number: choose -n or --show-total-period");
    return reading_options_check(&settings->reading, error);
}

static struct view_request whole_request(const struct report_settings *settings)
{
    struct view_request request = settings->request;
    request.separator = request.separator ?: ",";
    request.function = settings->callers ?: settings->callees ?: settings->source;
    request.symfs = settings->reading.replay.symfs;
    request.options.whole_names = settings->reading.full_names;
    request.options.show_period |=
        settings->reading.replay.filter.weight && request.format == VIEW_AS_TABLE;
    if (sort_keys_have(&request.keys, SORT_TIME))
        request.slice_ns = request.slice_ns ?: USUAL_SLICE_NS;
    if (!request.keys.len)
        request.keys = settings->branches
                           ? (struct sort_keys){{SORT_ADDR, SORT_SYMBOL, SORT_DSO}, .len = 3}
                           : (struct sort_keys){{SORT_SYMBOL, SORT_DSO}, .len = 2};
    return request;
}

/* Gives an exit status, or a negative errno. */
static int browse_report(const struct view_input *input, struct tacho_error *error)
{
    struct screen *screen;
    int status = screen_open(&screen, error);
    if (status < 0)
        return status;
    browse(screen, &(struct browser_setup){.profile = &input->profile,
                                           .event = input->event,
                                           .keys = input->request.keys,
                                           .by_total = input->request.by_total,
                                           .symfs = input->request.symfs,
                                           .options = input->request.options});
    return screen_close(screen);
}

static int write_report(const struct report_settings *settings, const struct view *view,
                        struct view_input *input, struct output_file *file,
                        struct tacho_error *error)
{
    const struct reading_options *reading = &settings->reading;
    struct load_options load = {
        .replay = reading->replay,
        .profile =
            view_start(view, input, reading_options_naming(reading), &reading->replay.filter),
    };
    if (settings->tui)
        load.profile.addresses = load.profile.branches = true;
    int status = load_with_progress(&input->profile, settings->inputs.texts.at,
                                    settings->inputs.texts.len, load, error);
    if (status < 0 || (status = view_prepare(view, input, error)) < 0)
        return status;
    if (settings->request.keys.len && !(view->uses & USES_SORT))
        notes_add(&input->profile.notes, NOTE_CAVEAT, "sort-ignored",
                  "--sort does not apply to trees and source, which go by function.");
    if (settings->tui)
        return browse_report(input, error);
    struct terminal out = terminal_of(output_file_begin(file));
    if (settings->header || settings->header_only)
        VEC_EACH(recording, &input->profile.recordings)
            fputs(recording->header, out.stream);
    view->write(input, &out);
    return 0;
}

/* It needs no profile, and so is no view. */
static int report_tasks(const struct report_settings *settings)
{
    const char *const *paths = settings->inputs.texts.at;
    if (settings->inputs.texts.len > 1 || settings->request.format != VIEW_AS_TABLE ||
        choose_view(settings) != view_find(NULL, VIEW_AS_TABLE))
        return complain_usage("--tasks comes only as a table, for one file, and alone");
    struct output_file file;
    int refusal = open_results(&file, settings->output, false, paths, 1);
    if (refusal)
        return refusal;
    struct replay_options options = {.force = settings->reading.replay.force};
    struct replay *replay;
    struct tacho_error error;
    int status = replay_open(&replay, *paths, &options, &error)
                     ?: task_tree_write(output_file_begin(&file), replay, &error);
    status = close_results(&file, replay_notes(replay), VERBOSITY_QUIET, status, &error);
    replay_close(replay);
    return status;
}

static int run_report(void *data, char **words)
{
    struct report_settings *settings = data;
    struct tacho_error error;
    if (take_words(settings, words, &error) < 0)
        return complain(&error, EXIT_USAGE);
    settings->request.format = choose_format(settings);
    if (settings->tasks)
        return report_tasks(settings);
    const struct view *view = choose_view(settings);
    if (settings->request.perf_text && settings->request.format == VIEW_AS_TABLE && view &&
        !view->option)
        view = view_as_perf(settings);
    if (view && view->uses & USES_WAITS && !(view->uses & USES_SORT) &&
        settings->request.keys.len == 1 && settings->request.keys.at[0] == SORT_WAKER) {
        settings->request.follows_wakers = true; /* which is how a tree goes by them */
        settings->request.keys.len = 0;
    }
    if (check_fit(settings, view, &error) < 0)
        return complain(&error, EXIT_USAGE);
    struct output_file file;
    int refusal = open_results(&file, settings->output, settings->request.format >= VIEW_AS_HTML,
                               settings->inputs.texts.at, settings->inputs.texts.len);
    if (refusal)
        return refusal;

    struct view_input input = {.request = whole_request(settings)};
    int status = write_report(settings, view, &input, &file, &error);
    status =
        close_results(&file, &input.profile.notes, input.request.options.verbosity, status, &error)
            ?: status;
    view_input_free(&input);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "show where a recording's samples fell",
    .usage = "[OPTION...] [FILE...]",
    .description =
        "Reads recordings made by tacho, perf or simpleperf, or else `perf script` text, folded "
        "stacks or pprof, and shows each function's share of "
        "the events: self, for its own code, and total, with all that it calls. Recursion counts "
        "once, and inlined functions count as functions.\n"
        "With filters, shares are of the samples that pass them.",
    .examples =
        "tacho report\nShow the hottest functions of perf.data.\n"
        "tacho report --tui\nBrowse them, with their callers and a flame graph.\n"
        "tacho report --callers parse\nSee where the calls of that function come from.\n"
        "tacho report --source solve\nShow the hot lines of one function.\n"
        "tacho report --region request --slowest 1%\nSee why the slowest requests are slow.\n"
        "tacho report --sort waker\nAfter record --off-cpu, see who ended the waits.\n"
        "tacho report -o profile.html\nWrite a flame graph and a timeline as one page.",
    .groups =
        (const struct option_group[]){
            {"What to show", what_to_show, 0, refused},
            {"How to show it", output_options, 0, NULL},
            READING_OPTION_GROUPS(AT(reading)),
            {0},
        },
    .settings_size = sizeof(struct report_settings),
    .defaults = &(const struct report_settings){.request.format = FORMAT_UNSET,
                                                .tree = TREE_NONE,
                                                .request.options.percent_limit = LIMIT_UNSET},
    .run = run_report,
};
