#include "base/text.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
#include "output/profile/annotation_data.h"
#include "profile/core_types.h"
#include "profile/facts.h"

enum { TERMINAL_FUNCTIONS = 3 };

enum annotate_format { ANNOTATE_AS_TABLE, ANNOTATE_AS_JSON, ANNOTATE_FORMAT_UNSET };

struct annotate_settings {
    struct text_list inputs;
    const char *function, *event, *output;
    enum annotate_format format;
    enum assembly_syntax syntax;
    bool hides_source, shows_all;
    struct view_options view;
    struct reading_options reading;
};

#define AT(member) offsetof(struct annotate_settings, member)

static const struct cli_option what_to_show[] = {
    {'i', "input", "FILE", parse_texts, AT(inputs),
     "a recording, or - for the standard input; several are merged (default: perf.data)"},
    {'s', "symbol", "FUNCTION", parse_text, AT(function), "the function, as perf spells it"},
    {'e', "event", "NAME", parse_text, AT(event), "only this event"},
    {0, "percent-limit", "PERCENT", parse_percent, AT(view.percent_limit),
     "leave out functions with a smaller share (default: the first three on a terminal)"},
    {0, "full", NULL, parse_switch, AT(shows_all),
     "show cold instructions on a terminal too, as in a file or a pipe"},
    {0, "no-source", NULL, parse_switch, AT(hides_source), "show the instructions alone"},
    {'C', NULL, "LIST", parse_cpu_set, AT(reading.replay.filter.cpus), NULL},
    {0, "source", NULL, parse_nothing, 0, NULL},
    {'l', "print-line", NULL, parse_nothing, 0, NULL},
    {0, "group", NULL, parse_nothing, 0, NULL},
    {0, "skip-missing", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct cli_option output_options[] = {
    {0, "format", "table|json", parse_choice, AT(format),
     "how to write it (default: table, or by the ending of -o)"},
    {'o', "output", "FILE", parse_text, AT(output), "write here, not to the standard output"},
    {'M', "disassembler-style", "att|intel", parse_choice, AT(syntax),
     "the syntax of x86 (default: att)"},
    {'n', "show-nr-samples", NULL, parse_switch, AT(view.show_samples),
     "show the number of samples"},
    {0, "show-total-period", NULL, parse_switch, AT(view.show_period),
     "show the number of events that the samples stand for"},
    {'q', "quiet", NULL, parse_quiet, AT(view.verbosity),
     "leave out headings, and notes unless they say that a number is incomplete"},
    {'v', "verbose", NULL, parse_verbose, AT(view.verbosity),
     "add notes on how the numbers came about"},
    {0, "stdio", NULL, parse_nothing, 0, NULL},
    {0, "stdio2", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct refused_option refused[] = {
    {0, "tui", "Press a in tacho report --tui."},
    {0, "gtk", "Press a in tacho report --tui."},
    {0, "objdump", "tacho decodes the instructions itself."},
    {0, "asm-raw", "objdump -d prints the bytes, at the same addresses."},
    {0, "percent-type", "Shares are of the function's events; -n counts its samples."},
    {0, "prefix", "--symfs names a folder that holds the source under its full path."},
    {0, "prefix-strip", "--symfs names a folder that holds the source under its full path."},
    {'P', "full-paths", "--format json has the whole paths."},
    {0, "data-type", NULL},
    {'m', "modules", "Modules are always named."},
    {0},
};

static int load(struct profile *profile, const struct annotate_settings *settings,
                struct tacho_error *error)
{
    struct load_options options = {
        .replay = settings->reading.replay,
        .profile = {.naming = reading_options_naming(&settings->reading),
                    .depth = DEPTH_SAMPLED_FRAMES,
                    .addresses = true,
                    .branches = true,
                    .event = settings->event,
                    .core_types_apart = settings->event && names_a_core_type(settings->event)},
    };
    /* Debug information is slow to open, so unless it picks samples, only what is shown pays. */
    if (!filter_looks_at_code(&options.replay.filter)) {
        options.profile.naming.inlines &= settings->function != NULL;
        options.profile.naming.sought = settings->function;
    }
    return load_with_progress(profile, settings->inputs.texts.at, settings->inputs.texts.len,
                              options, error)
               ?: profile_check_facts(profile, &(struct fact_need){true, FACT_ADDRESS, "annotate"},
                                      1, error);
}

static void write_annotations(struct profile *profile, const struct annotate_settings *settings,
                              const bool *functions, uint32_t event, const struct terminal *out)
{
    bool is_read_now = out->columns && settings->format == ANNOTATE_AS_TABLE;
    bool is_brief = is_read_now && !functions && settings->view.percent_limit < 0;
    struct annotate_request request = {
        .functions = functions,
        .event = event,
        .percent_limit = settings->view.percent_limit,
        .limit = is_brief ? TERMINAL_FUNCTIONS : 0,
        .symfs = settings->reading.replay.symfs,
        .syntax = settings->syntax,
        .style = reading_options_naming(&settings->reading).style,
        .hides_source = settings->hides_source || settings->format == ANNOTATE_AS_JSON,
        .hides_inlines = settings->reading.no_inlines,
    };
    struct annotation_view view = {event, settings->event, is_read_now && !settings->shows_all};
    struct annotations all;
    annotations_make(&all, profile, &request);
    notes_add_all(&profile->notes, &all.notes);
    if (settings->format == ANNOTATE_AS_JSON)
        annotations_write_json(out->stream, profile, &all, &view);
    else if (profile->events.len)
        annotations_print(profile, &all, &view, &settings->view, out);
    annotations_free(&all);
}

static int annotate_profile(struct profile *profile, const struct annotate_settings *settings,
                            struct output_file *file, struct tacho_error *error)
{
    uint32_t event = profile_main_event(profile);
    int status = settings->event ? profile_find_event(profile, settings->event, &event, error) : 0;
    bool *functions =
        settings->function ? allocate(profile->functions.len, sizeof *functions) : NULL;
    if (!status && functions)
        status = profile_find_functions(profile, settings->function, functions, error);
    if (!status) {
        struct terminal out = terminal_of(output_file_begin(file));
        write_annotations(profile, settings, functions, event, &out);
    }
    free(functions);
    return status;
}

static int run_annotate(void *data, char **words)
{
    static const char *const endings[] = {".txt", ".json"};
    struct annotate_settings *settings = data;
    struct tacho_error error;
    if (words[0] && (words[1] || settings->function))
        return complain_usage("annotate takes one function; -i names a recording");
    settings->function = settings->function ?: words[0];
    if (!settings->inputs.texts.len)
        VEC_PUSH(&settings->inputs.texts, default_input());
    if (settings->format == ANNOTATE_FORMAT_UNSET)
        settings->format =
            (enum annotate_format)format_by_ending(settings->output, endings, COUNT_OF(endings));
    settings->view.whole_names = settings->reading.full_names;
    if (reading_options_check(&settings->reading, &error) < 0)
        return complain(&error, EXIT_USAGE);
    struct output_file file;
    int refusal = open_results(&file, settings->output, false, settings->inputs.texts.at,
                               settings->inputs.texts.len);
    if (refusal)
        return refusal;

    struct profile profile;
    int status = load(&profile, settings, &error);
    if (status == 0)
        status = annotate_profile(&profile, settings, &file, &error);
    status = close_results(&file, &profile.notes, settings->view.verbosity, status, &error);
    profile_free(&profile);
    return status;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show a function's instructions, each with its share",
    .usage = "[OPTION...] [FUNCTION]",
    .description =
        "Disassembles a function, or the hottest ones, and shows each instruction's share of the "
        "function's own events, among the source that it was made from. Jumps are drawn, and each "
        "loop has its total. An inlined function is shown within those that hold it.\n"
        "A sample that is not precise lands after the instruction that stalled. The column Cause "
        "puts its share on the likely one. With branch records, Taken says how often each branch "
        "was.",
    .examples = "tacho annotate\nShow the hot loops of the hottest functions in perf.data.\n"
                "tacho annotate -M intel solve\nShow one function, in Intel's syntax.\n"
                "tacho annotate solve --format json\nWrite all its instructions for a program.",
    .groups =
        (const struct option_group[]){
            {"What to show", what_to_show, 0, refused},
            {"How to show it", output_options, 0, NULL},
            READING_OPTION_GROUPS(AT(reading)),
            {0},
        },
    .settings_size = sizeof(struct annotate_settings),
    .defaults = &(const struct annotate_settings){.format = ANNOTATE_FORMAT_UNSET,
                                                  .view.percent_limit = LIMIT_UNSET},
    .run = run_annotate,
};
