#include "output/profile/script.h"

#include "base/text.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
#include "replay/windows.h"

struct script_settings {
    const char *input, *output;
    enum verbosity verbosity;
    struct script_options script;
    struct reading_options reading;
};

static int parse_fields(const struct cli_option *option UNUSED, const char *text, void *field,
                        struct tacho_error *error)
{
    return script_fields_parse(field, text, error);
}

#define AT(member) offsetof(struct script_settings, member)

static const struct cli_option options[] = {
    {'i', "input", "FILE", parse_only_text, AT(input),
     "the recording, or - for the standard input (default: perf.data)"},
    {'o', "output", "FILE", parse_text, AT(output), "write here, not to the standard output"},
    {'F', "fields", "FIELD,...", parse_fields, AT(script.fields),
     "any of comm, pid, tid, cpu, tod, time, period, event, trace, addr, weight, ip, sym, symoff, "
     "dso, "
     "srcline, brstack and brstacksym; +FIELD and -FIELD change the usual set"},
    {'G', "hide-call-graph", NULL, parse_switch, AT(script.hide_callers),
     "one line for each sample"},
    {0, "max-stack", "N", parse_count, AT(script.max_stack), "show only the innermost N addresses"},
    {0, "ns", NULL, parse_switch, AT(script.nanoseconds), "show times to the nanosecond"},
    {0, "header", NULL, parse_switch, AT(script.header),
     "start with comments on the machine and the command"},
    {0, "show-mmap-events", NULL, parse_switch, AT(script.records.mappings),
     "also print what was mapped where"},
    {0, "show-task-events", NULL, parse_switch, AT(script.records.tasks),
     "also print each thread's start, names and end"},
    {0, "show-switch-events", NULL, parse_switch, AT(script.records.switches),
     "also print the context switches of record --switch-events"},
    {0, "show-lost-events", NULL, parse_switch, AT(script.records.losses),
     "also print where records were lost"},
    {0, "cpu-on-request", NULL, parse_switch, AT(script.cpu_on_request), NULL},
    {0, "no-itrace", NULL, parse_nothing, 0, NULL},
    {'v', "verbose", NULL, parse_verbose, AT(verbosity), "add notes on how the numbers came about"},
    {'c', NULL, "NAME,...", parse_names, AT(reading.replay.filter.comms), NULL},
    {'C', NULL, "LIST", parse_cpu_set, AT(reading.replay.filter.cpus), NULL},
    {0},
};

#define NO_TRACES "tacho does not decode processor traces."
#define NO_SCRIPTS "tacho runs no scripts: pipe its text to yours."
#define OTHER_RECORDS "Beside samples, tacho prints mmap, task, switch and lost events."

static const struct refused_option refused[] = {
    {'s', "script", NO_SCRIPTS},
    {'g', "gen-script", NO_SCRIPTS},
    {'l', "list", NO_SCRIPTS},
    {0, "dlfilter", NO_SCRIPTS},
    {0, "show-bpf-events", OTHER_RECORDS},
    {0, "show-cgroup-events", OTHER_RECORDS},
    {0, "show-namespace-events", OTHER_RECORDS},
    {0, "show-round-events", OTHER_RECORDS},
    {0, "show-text-poke-events", OTHER_RECORDS},
    {0, "reltime", "Times are on the recording's clock."},
    {0, "deltatime", "Times are on the recording's clock."},
    {0, "full-source-path", "Use --full-names."},
    {0, "insn-trace", NO_TRACES},
    {0, "call-trace", NO_TRACES},
    {0, "addr-range", NO_TRACES},
    {0, "call-ret-trace", NO_TRACES},
    {0, "graph-function", NO_TRACES},
    {0, "max-blocks", NO_TRACES},
    {0, "xed", NO_TRACES},
    {0, "dlarg", NO_SCRIPTS},
    {0, "list-dlfilters", NO_SCRIPTS},
    {0, "header-only", "Use `tacho report --header-only`."},
    {'I', "show-info", "Use `tacho report --header-only`."},
    {0, "per-event-dump", "Each line names its event."},
    {'a', "all-cpus", "Run tacho record -a first."},
    {'L', "Latency", NULL},
    {0, "debug-mode", NULL},
    {0, "dump-unsorted-raw-trace", NULL},
    {0, "guest-code", NULL},
    {0, "guestmodules", NULL},
    {0, "guestvmlinux", NULL},
    {0, "show-kernel-path", NULL},
    {0, "stop-bt", NULL},
    {0},
};

static int run_script(void *data, char **words)
{
    struct script_settings *settings = data;
    if (words[0] && (text_equal(words[0], "record") || text_equal(words[0], "report")))
        return complain_usage("perf's `script %s` is not in tacho. " NO_SCRIPTS, words[0]);
    if (words[0] && (words[1] || settings->input))
        return complain_usage("script prints one recording at a time");
    const char *path = words[0] ?: settings->input ?: default_input();
    struct tacho_error error;
    if (reading_options_check(&settings->reading, &error) < 0)
        return complain(&error, EXIT_USAGE);
    struct output_file file;
    int refusal = open_results(&file, settings->output, false, &path, 1);
    if (refusal)
        return refusal;

    settings->script.naming = reading_options_naming(&settings->reading);
    settings->reading.replay.names_first = settings->reading.replay.names_as_perf = true;
    struct cut_waits cut_waits = {0};
    windows_find_cut_waits(&cut_waits, &path, 1, &settings->reading.replay);
    settings->reading.replay.cut_waits = &cut_waits;
    struct replay *replay;
    int status = replay_open(&replay, path, &settings->reading.replay, &error);
    if (!status)
        status = script_write(output_file_begin(&file), replay, &settings->script, &error);
    status = close_results(&file, replay_notes(replay), settings->verbosity, status, &error);
    replay_close(replay);
    cut_waits_free(&cut_waits);
    return status;
}

const struct command script_command = {
    .name = "script",
    .summary = "print every sample of a recording, as perf script does",
    .usage = "[OPTION...] [FILE]",
    .description =
        "Prints the samples in order of time, with their call stacks and the fields of "
        "tracepoints. The layout is perf's, so tools that read `perf script` read this too.",
    .examples = "tacho script -F +pid > profile.txt\nSave it for a viewer of perf's text.\n"
                "tacho script -G -F time,ip,sym --time 0ms,5ms\nSee what ran in the first 5 ms.",
    .groups =
        (const struct option_group[]){
            {"Options", options, 0, refused},
            READING_OPTION_GROUPS(AT(reading)),
            {0},
        },
    .settings_size = sizeof(struct script_settings),
    .run = run_script,
};
