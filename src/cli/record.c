#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/complain.h"
#include "cli/event_options.h"
#include "cli/push_options.h"
#include "cli/run_options.h"
#include "cli/sample_options.h"
#include "cli/window_options.h"
#include "output/term/terminal.h"
#include "perfdata/writer.h"
#include "record/recorder.h"
#include "run/session.h"
#include "run/target/process_state.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/output_file.h"
#include "support/printable.h"

struct record_settings {
    struct event_options events;
    struct sample_options sample;
    struct text_list functions;
    struct run_options run;
    struct push_options push;
    const char *output;
    enum verbosity verbosity;
    bool perf_text;
};

/* Everything that one recording holds open. */
struct recording {
    struct event_list events;
    struct rank rank;
    char *path;
    struct destination destination;
    struct record_sink *sink;
    struct window_log windows;
    struct pusher *pusher;
    struct channel *channel;
    struct session *session;
    struct recorder *recorder;
};

/* Rounded down, so that 100% means all. */
static double percent(uint64_t part, uint64_t whole)
{
    uint64_t tenths = part * 1000 / whole;
    return (double)tenths / 10;
}

static void print_summary(const struct recording_summary *summary, const char *name)
{
    char *text = text_format("%s sample%s (%s) to %s", format_count(summary->samples).text,
                             summary->samples == 1 ? "" : "s",
                             format_bytes((double)summary->bytes).text, name);
    if (summary->stacks)
        text_append(&text, "; ", "%.1f%% of stacks are whole",
                    percent(summary->whole_stacks, summary->stacks));
    if (summary->inferred_stacks)
        text_append(&text, ", ", "and inferred frames complete %s more",
                    format_count(summary->inferred_stacks).text);
    if (summary->lost)
        text_append(&text, "; ", "%s lost",
                    format_counted(summary->lost, "sample was", "samples were").text);
    text_append(&text, "", ".");
    struct terminal terminal = terminal_of(stderr);
    terminal_paragraph(&terminal, STYLE_BOLD, "tacho: wrote ", text);
    free(text);
}

static void print_summary_as_perf(const struct recording_summary *summary, const char *name)
{
    char *safe = printable(name, "");
    fprintf(stderr, "[ perf record: Captured and wrote %.3f MB %s (%" PRIu64 " samples) ]\n",
            (double)summary->bytes / (1 << 20), safe, summary->samples);
    free(safe);
}

/* A command that fails in its first second was mistyped, more likely than measured. */
static enum recording_worth worth_of(const struct recording_summary *summary,
                                     const struct run_outcome *outcome)
{
    bool failed_at_once =
        outcome->exit_status && !outcome->cut_short && outcome->elapsed_ns < NS_PER_S;
    return summary->is_in_vain                   ? RECORDING_VOID
           : !summary->samples || failed_at_once ? RECORDING_SLIGHT
                                                 : RECORDING_GOOD;
}

/* Each file has had its line. Snapshots hold only some of the samples, so they have no sum. */
static void finish_windows(const struct record_settings *s, const struct window_log *log,
                           struct recording_summary *summary)
{
    if (s->verbosity == VERBOSITY_QUIET || s->sample.windows.last_ns || log->failures)
        return;
    summary->bytes = log->bytes;
    char *name = text_format("%s in all", format_counted(log->files, "file", "files").text);
    if (log->files > 1)
        print_summary(summary, name);
    free(name);
}

/* Without a pusher an agent is of no use: it ends, so that its service is started again. */
static void push_window(void *context, const struct finished_window *window)
{
    struct recording *recording = context;
    if (!pusher_offer(recording->pusher, window->path))
        run_output_failed(session_run(recording->session), -ECHILD);
}

static bool finish_pushing(const struct record_settings *s, struct pusher *pusher)
{
    struct notes notes = {0};
    uint64_t pushed;
    bool has_worked = pusher_finish(pusher, &pushed, &notes);
    struct terminal terminal = terminal_of(stderr);
    terminal_notes(&terminal, "", &notes, s->verbosity);
    notes_free(&notes);
    char *text = text_format("%s to %s.", format_counted(pushed, "window", "windows").text,
                             s->push.server.url);
    if (s->verbosity != VERBOSITY_QUIET)
        terminal_paragraph(&terminal, STYLE_BOLD, "tacho: pushed ", text);
    free(text);
    return has_worked;
}

static int finish(const struct record_settings *s, struct recording *recording)
{
    struct recording_summary summary = {0};
    struct tacho_error error;
    session_notes(recording->session, &summary.notes);
    probe_events_add_notes(&recording->events, &summary.notes);
    int result = recorder_finish(recording->recorder, &summary, &error);
    struct terminal terminal = terminal_of(stderr);
    terminal_notes(&terminal, "", &summary.notes, s->verbosity);
    const struct run_outcome *outcome = run_outcome(session_run(recording->session));
    if (recording->sink->cut)
        finish_windows(s, &recording->windows, &summary);
    bool kept = result == 0 && !recording->sink->cut &&
                destination_settle(&recording->destination, worth_of(&summary, outcome));
    if (kept && (s->verbosity != VERBOSITY_QUIET || recording->destination.is_elsewhere)) {
        (s->perf_text ? print_summary_as_perf : print_summary)(&summary,
                                                               recording->destination.name);
        terminal_scope(&terminal, &summary.notes);
    }
    notes_free(&summary.notes);
    if (result < 0)
        return complain_of_output(&error, EXIT_TACHO_FAILED);
    return summary.is_in_vain || recording->windows.failures ? EXIT_TACHO_FAILED
                                                             : outcome->exit_status;
}

static int prepare(struct record_settings *s, struct recording *recording,
                   struct tacho_error *error)
{
    static const int output_to_stderr[] = {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO};
    int result = destination_find(&recording->destination, recording->path, error);
    if (result == 0 && recording->destination.is_stream && has_windows(&s->sample.windows)) {
        error_describe(error, -EINVAL, "windows and snapshots are files, and %s is not one",
                       recording->destination.name);
        error_remedy(error, "Name a file with -o.");
        return -EINVAL;
    }
    if (recording->destination.is_standard_output)
        s->run.target.stdio = output_to_stderr;
    if (result == 0 && s->run.target.command)
        result = channel_open(&recording->channel, error);
    if (result == 0)
        result = session_open(&recording->session, &s->run, recording->channel, NULL, error);
    if (result < 0)
        return result;
    int level = s->sample.compression_level;
    recording->windows = (struct window_log){s->verbosity, recording->pusher ? push_window : NULL,
                                             .context = recording};
    recording->sink =
        has_windows(&s->sample.windows)
            ? window_sink_new(&s->sample.windows, recording->path, level, &recording->windows)
            : writer_new(&recording->destination, level);
    struct recorder_setup setup = {.options = &s->sample,
                                   .events = &recording->events,
                                   .machine = s->events.machine,
                                   .run = session_run(recording->session),
                                   .target = &s->run.target,
                                   .channel = recording->channel,
                                   .sink = recording->sink,
                                   .rank = &recording->rank,
                                   .command_line = cli_argv};
    return recorder_open(&recording->recorder, &setup, error);
}

/* perf's -g takes no value either, and goes on to look for a program called dwarf. */
static void hint_at_call_graph(const char *program, struct tacho_error *error)
{
    struct call_graph graph;
    if (error->code == -ENOENT && program && call_graph_parse(&graph, program, NULL) == 0)
        error_remedy(error,
                     "-g takes no value: did you mean --call-graph %s? Without either, tacho "
                     "records whole stacks.",
                     program);
}

static int check_off_cpu(const struct record_settings *s, struct tacho_error *error)
{
    const struct cpus *chosen = &s->run.target.cpus;
    if (!s->sample.off_cpu || !cpus_count(chosen))
        return 0;
    CPUS_EACH(cpu, machine_online_cpus(s->events.machine)) {
        if (cpus_has(chosen, cpu))
            continue;
        error_describe(error, -EINVAL,
                       "--off-cpu needs every CPU: a thread that ran on CPU %d, which -C leaves "
                       "out, would seem to be waiting",
                       cpu);
        error_remedy(error, "Leave out -C, or use -a for the whole machine.");
        return -EINVAL;
    }
    return 0;
}

static int record(struct record_settings *s, struct recording *recording)
{
    struct tacho_error error;
    if (s->push.server.url && pusher_start(&recording->pusher, &s->push, &error) < 0)
        return complain(&error, error.code == -ENOSYS || error.code == -ECHILD ? EXIT_TACHO_FAILED
                                                                               : EXIT_USAGE);
    if (check_off_cpu(s, &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (event_options_parse(&s->events, s->sample.off_cpu ? "cpu-clock" : "cycles",
                            &recording->events, &error) < 0 ||
        event_options_bind(&s->events, &recording->events, &s->run.target, &error) < 0)
        return complain(&error, event_options_exit_status(&error, EXIT_USAGE));
    if (sampled_events_check(&recording->events, &error) < 0)
        return complain(&error, EXIT_USAGE);
    recording->rank = rank_from_environment();
    recording->path = must_have(rank_expand_path(&recording->rank, s->output));
    if (output_spares_command(recording->path, s->run.target.command, &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (prepare(s, recording, &error) < 0)
        return complain_of_output(&error, EXIT_TACHO_FAILED);
    if (session_start(recording->session, &error) < 0) {
        hint_at_call_graph(s->run.target.command ? s->run.target.command[0] : NULL, &error);
        return complain(&error, run_failure_status(&error));
    }
    recorder_begin(recording->recorder);
    session_wait(recording->session, RUN_NO_DEADLINE);
    if (recording->destination.is_stream) /* whose reader may never take the rest */
        process_state_allow_ending();
    int status = finish(s, recording);
    return recording->pusher && !finish_pushing(s, recording->pusher) ? EXIT_TACHO_FAILED : status;
}

static int run_record(void *settings, char **words)
{
    struct record_settings *s = settings;
    struct tacho_error error;
    s->sample.functions = s->functions.texts.at;
    s->sample.function_count = s->functions.texts.len;
    if (s->sample.stacks_on_request && !s->sample.off_cpu && !s->functions.texts.len)
        s->sample.call_graph.mode = CALL_GRAPH_NONE;
    if (run_options_finish(&s->run, words, &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (sample_options_misfit(&s->sample))
        return complain_usage("%s", sample_options_misfit(&s->sample));
    const char *misfit = window_options_finish(
        &s->sample.windows, s->run.target.command && !target_is_attached(&s->run.target));
    misfit = misfit ?: push_options_finish(&s->push, &s->sample, &s->run.target);
    if (misfit)
        return complain_usage("%s", misfit);
    if (event_options_open(&s->events, &error) < 0)
        return complain(&error, EXIT_TACHO_FAILED);

    struct recording recording = {.destination.fd = -1};
    int status = record(s, &recording);
    recorder_free(recording.recorder);
    if (recording.sink)
        recording.sink->free(recording.sink);
    pusher_free(recording.pusher);
    session_free(recording.session);
    channel_close(recording.channel);
    destination_close(&recording.destination);
    free(recording.path);
    event_list_free(&recording.events);
    event_options_close(&s->events);
    return status;
}

#define AT(member) offsetof(struct record_settings, member)

static const struct cli_option what_to_write[] = {
    {'o', "output", "FILE", parse_text, AT(output),
     "where to record (perf.data), or - for a pipe; %r, %h and %p give the rank, host and pid"},
    {0, "function", "NAME", parse_texts, AT(functions),
     "keep only the samples under this function; LIBRARY:NAME says where it is"},
    {0, "per-thread", NULL, parse_switch, AT(run.target.no_inherit),
     "as in perf, sample only the threads that the target has at the start, like -i"},
    {'q', "quiet", NULL, parse_quiet, AT(verbosity),
     "print only errors, and notes that say that the recording is incomplete"},
    {'v', "verbose", NULL, parse_verbose, AT(verbosity), "add notes on how the numbers came about"},
    {0, "perf-text", NULL, parse_switch, AT(perf_text), NULL},
    {0},
};

const struct command record_command = {
    .name = "record",
    .summary = "sample a command, a process or the whole machine into perf.data",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n[OPTION...] -p PID | -t TID | -a",
    .description =
        "Samples cycles, or the clock where there are no hardware counters, with whole stacks. "
        "The program needs no frame pointers and no rebuild.\n"
        "The recording is a perf.data that carries the names of its functions, and can be read "
        "even if tacho is killed. The previous one is kept as perf.data.old.",
    .examples = "tacho record ./app\nProfile a program; then run tacho report.\n"
                "tacho record -D 200 ./app\nLeave out its first 200 ms.\n"
                "tacho record --function solve ./app\nKeep only what happens under one function.\n"
                "tacho record --off-cpu ./app\nSee where it waits as well.\n"
                "tacho record -p 4242 --timeout 5000\nSample a running process for five seconds.",
    .groups =
        (const struct option_group[]){
            {"Events", event_option_table, AT(events), NULL},
            {"Sampling", sample_option_table, AT(sample), sample_refused_table},
            {"Target", target_option_table, AT(run), NULL},
            {"Gate", gate_option_table, AT(run), NULL},
            {"Output", what_to_write, 0, NULL},
            {"Always on", window_option_table, AT(sample.windows), NULL},
            {"A fleet", push_option_table, AT(push), NULL},
            {0},
        },
    .runs_a_program = true,
    .settings_size = sizeof(struct record_settings),
    .defaults =
        &(const struct record_settings){.output = "perf.data",
                                        .sample.compression_level = DEFAULT_COMPRESSION_LEVEL},
    .run = run_record,
};
