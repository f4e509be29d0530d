/* tacho trace: system calls, of a run or of a recording. */
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
#include "cli/run_options.h"
#include "cli/sample_options.h"
#include "output/syscall/lines.h"
#include "output/syscall/summary_table.h"
#include "perfdata/feed.h"
#include "record/recorder.h"
#include "run/session.h"
#include "run/target/process_state.h"
#include "support/numbers.h"
#include "syscall/tracepoints.h"
#include "syscall/under_way.h"

enum summary_format { SUMMARY_AS_TABLE, SUMMARY_AS_JSON, SUMMARY_AS_CSV, SUMMARY_FORMAT_UNSET };

struct trace_settings {
    struct syscall_choice choice;
    struct sample_options sample;
    struct run_options run;
    const char *input, *output;
    enum summary_format format;
    bool only_summary, with_summary, per_thread;
    uint64_t max_stack;
    enum verbosity verbosity;
};

/* Everything that one trace holds open. */
struct tracing {
    const struct trace_settings *settings;
    struct machine *machine;
    struct output_file file;
    struct replay_options replaying;
    struct replay *replay;
    struct syscalls *syscalls;
    struct syscall_lines lines;
    struct syscall_summary summary;

    /* Only for a run. */
    struct event_list events;
    struct rank rank;
    struct record_sink *sink;
    struct channel *channel;
    struct session *session;
    struct recorder *recorder;
};

static bool has_summary(const struct trace_settings *s)
{
    return s->only_summary || s->with_summary;
}

static bool moves_gate(const struct trace_settings *s)
{
    const struct gate_options *gate = &s->run.gate;
    return gate->start_closed || gate->windows.len || gate->start_at || gate->stop_at ||
           gate->control;
}

static void take_call(void *context, const struct syscall *call)
{
    struct tracing *t = context;
    if (has_summary(t->settings))
        syscall_summary_add(&t->summary, call, replay_thread(t->replay, call->thread));
    if (!t->settings->only_summary)
        syscall_lines_add(&t->lines, call, syscalls_origin_ns(t->syscalls));
}

static void follow_replay(struct tracing *t, bool wants_stacks, uint32_t own_pid)
{
    const struct trace_settings *s = t->settings;
    t->summary.per_thread = s->per_thread;
    t->lines = (struct syscall_lines){t->file.stream, t->replay, t->machine, s->max_stack,
                                      .frames.naming.inlines = true};
    t->syscalls = syscalls_new(
        &(struct syscalls_setup){t->replay, &s->choice, wants_stacks, own_pid, take_call, t});
}

/* A recorder's notes on losses speak of sampling, so they give way to one of ours. */
static struct notes closing_notes(const struct tracing *t, const struct notes *given, uint64_t lost)
{
    struct notes notes = {0};
    VEC_EACH(note, &given->list)
        if (!text_equal(note->key, "lost-samples") && !text_equal(note->key, "lost-in-queue"))
            notes_add_copy(&notes, note);
    if (lost)
        notes_add(
            &notes, NOTE_INCOMPLETE, "lost-events",
            "%s lost, so calls are missing. Choose fewer with -e, write to a file with -o, or "
            "enlarge the rings with -m.",
            format_counted(lost, "entry or exit was", "entries and exits were").text);
    uint64_t untimed = 0;
    VEC_EACH(row, &t->summary.whole.rows)
        untimed += row->calls - row->timed;
    if (untimed)
        notes_add(&notes, NOTE_DETAIL, "untimed-calls", "%s no time, as only the return was seen.",
                  format_counted(untimed, "call has", "calls have").text);
    return notes;
}

static int finish(struct tracing *t, const struct notes *given, uint64_t lost,
                  struct tacho_error *error)
{
    const struct trace_settings *s = t->settings;
    struct terminal out = terminal_of(output_file_begin(&t->file)), errors = terminal_of(stderr);
    struct notes notes = closing_notes(t, given, lost);
    syscall_lines_flush(&t->lines);
    syscall_summary_finish(&t->summary);
    if (s->format == SUMMARY_AS_JSON)
        syscall_summary_write_json(out.stream, &t->summary, lost, &notes);
    else if (s->format == SUMMARY_AS_CSV)
        syscall_summary_write_csv(out.stream, &t->summary);
    else if (has_summary(s))
        syscall_summary_print(&t->summary, &out);
    int result = output_file_close(&t->file, error);
    if (t->lines.failure)
        result = fail_system(error, t->lines.failure, "cannot write the trace");
    if (result == 0 && (s->format == SUMMARY_AS_TABLE || s->output || s->input)) {
        if (s->verbosity != VERBOSITY_QUIET)
            terminal_scope(&errors, &notes);
        terminal_notes(&errors, "", &notes, s->verbosity);
    }
    notes_free(&notes);
    return result;
}

static int trace_recording(struct tracing *t)
{
    const struct trace_settings *s = t->settings;
    struct tacho_error error;
    int refusal = open_results(&t->file, s->output, false, &s->input, 1);
    if (refusal)
        return refusal;
    VEC_EACH(pid, &s->run.target.pids.ids)
        *map_at(&t->replaying.filter.pids, (uint64_t)*pid) = 1;
    VEC_EACH(tid, &s->run.target.tids.ids)
        *map_at(&t->replaying.filter.tids, (uint64_t)*tid) = 1;
    t->replaying.names_first = !s->only_summary;
    int result = replay_open(&t->replay, s->input, &t->replaying, &error);
    follow_replay(t, !s->only_summary, 0);
    if (result == 0)
        result = syscalls_follow(t->syscalls, &error) ?: syscalls_check_events(t->syscalls, &error);
    if (result == 0) {
        syscalls_end(t->syscalls, replay_summary(t->replay).span.end);
        result = finish(t, replay_notes(t->replay), replay_summary(t->replay).lost, &error);
    }
    return result < 0 ? complain_of_output(&error, EXIT_BAD_INPUT) : 0;
}

/* On the recorder's worker. While this is slow, records wait in its queue, or are counted as lost.
 */
static int take_records(void *context, struct tacho_error *error)
{
    struct tracing *t = context;
    const struct target_options *target = &t->settings->run.target;
    if (!syscalls_origin_ns(t->syscalls))
        syscalls_begin(t->syscalls, run_started_ns(session_run(t->session)),
                       !target_is_attached(target) && !target_is_cpu_wide(target));
    syscalls_follow(t->syscalls, error);
    if (t->lines.out.len) {
        output_file_begin(&t->file);
        syscall_lines_flush(&t->lines);
        output_file_flush(&t->file);
    }
    return t->lines.failure ? fail_system(error, t->lines.failure, "cannot write the trace") : 0;
}

static int prepare(struct trace_settings *s, struct tracing *t, struct tacho_error *error)
{
    bool wants_stacks = s->sample.call_graph.mode != CALL_GRAPH_NONE;
    int result = syscall_events_add(&t->events, t->machine, &s->choice, !s->only_summary, error);
    if (result == 0 && s->run.target.command)
        result = channel_open(&t->channel, error);
    if (result == 0)
        result = session_open(&t->session, &s->run, t->channel, NULL, error);
    if (result < 0)
        return result;
    struct record_source *source;
    feed_new(&t->sink, &source);
    feed_on_records(t->sink, take_records, t);
    t->sink->wants_names_first = wants_stacks;
    s->sample.no_names = !wants_stacks;
    replay_open_source(&t->replay, source, &t->replaying, error);
    follow_replay(t, wants_stacks, (uint32_t)getpid());
    t->rank = rank_from_environment();
    struct recorder_setup setup = {.options = &s->sample,
                                   .events = &t->events,
                                   .machine = t->machine,
                                   .run = session_run(t->session),
                                   .target = &s->run.target,
                                   .channel = t->channel,
                                   .sink = t->sink,
                                   .rank = &t->rank,
                                   .command_line = cli_argv};
    return recorder_open(&t->recorder, &setup, error);
}

static int trace_run(struct trace_settings *s, struct tracing *t, char **words)
{
    struct tacho_error error;
    if (run_options_finish(&s->run, words, &error) < 0 ||
        output_spares_command(s->output, s->run.target.command, &error) < 0)
        return complain(&error, EXIT_USAGE);
    int result = s->output ? output_file_open(&t->file, s->output, false, &error)
                           : output_file_on(&t->file, STDERR_FILENO, &error);
    if (result < 0 || prepare(s, t, &error) < 0)
        return complain(&error, EXIT_TACHO_FAILED);
    if (session_start(t->session, &error) < 0)
        return complain(&error, run_failure_status(&error));
    if (!s->only_summary && !moves_gate(s))
        syscalls_look_under_way(t->syscalls, &s->run.target);
    recorder_begin(t->recorder);
    session_wait(t->session, RUN_NO_DEADLINE);
    if (!t->file.draft) /* whose reader may never take the rest */
        process_state_allow_ending();

    const struct run *run = session_run(t->session);
    struct recording_summary summary = {0};
    session_notes(t->session, &summary.notes);
    result = recorder_finish(t->recorder, &summary, &error);
    if (result == 0) {
        syscalls_end(t->syscalls, run_started_ns(run) + run_outcome(run)->elapsed_ns);
        result = finish(t, &summary.notes, summary.lost, &error);
    }
    notes_free(&summary.notes);
    return result < 0 ? complain_of_output(&error, EXIT_TACHO_FAILED)
                      : run_outcome(run)->exit_status;
}

static void tracing_free(struct tracing *t)
{
    recorder_free(t->recorder);
    session_free(t->session);
    channel_close(t->channel);
    syscall_summary_free(&t->summary);
    syscall_lines_free(&t->lines);
    syscalls_free(t->syscalls);
    if (t->replay)
        replay_close(t->replay);
    if (t->sink)
        t->sink->free(t->sink);
    if (t->file.stream) {
        output_file_abandon(&t->file);
        output_file_close(&t->file, NULL);
    }
    map_free(&t->replaying.filter.pids);
    map_free(&t->replaying.filter.tids);
    event_list_free(&t->events);
    machine_close(t->machine);
}

/* As in perf, `trace record` is `record` with the events that `trace -i` reads. */
static int record_for_later(char **rest)
{
    static const char *const first[] = {
        "record", "--call-graph=none", "-e",
        "raw_syscalls:sys_enter,raw_syscalls:sys_exit/call-graph=no,name=raw_syscalls:sys_exit/"};
    struct text_list words = {0};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        VEC_PUSH(&words.texts, first[i]);
    return command_nest(&record_command, &words, rest);
}

static const char *find_misfit(const struct trace_settings *s, char **words)
{
    if (s->input &&
        (*words || target_is_cpu_wide(&s->run.target) || s->run.timeout_ms || moves_gate(s)))
        return "-i reads a recording, so it takes no command, no gate and no target but -p or -t";
    if (s->format != SUMMARY_AS_TABLE && (!s->only_summary || s->with_summary))
        return "JSON and CSV are for the summary alone: use -s";
    if (s->per_thread && !has_summary(s))
        return "--per-thread is for the summary: add -s";
    if (s->only_summary && s->sample.call_graph.mode != CALL_GRAPH_NONE)
        return "the summary has no stacks: leave out -s, or use -S for both";
    return NULL;
}

static int run_trace(void *settings, char **words)
{
    static const char *const endings[] = {".txt", ".json", ".csv"};
    struct trace_settings *s = settings;
    if (*words && text_equal(*words, "record") && !text_equal(words[-1], "--"))
        return words == cli_argv + 2
                   ? record_for_later(words + 1)
                   : complain_usage("the options of trace record follow the word record");
    s->only_summary &= !s->with_summary;
    if (s->format == SUMMARY_FORMAT_UNSET)
        s->format = (enum summary_format)format_by_ending(s->output, endings, COUNT_OF(endings));
    if (s->max_stack && s->sample.call_graph.mode == CALL_GRAPH_NONE)
        s->sample.call_graph.mode = CALL_GRAPH_UNWIND;
    if (find_misfit(s, words))
        return complain_usage("%s", find_misfit(s, words));

    struct tracing t = {.settings = s};
    struct tacho_error error;
    if (machine_open(&t.machine, NULL, &error) < 0)
        return complain(&error, EXIT_TACHO_FAILED);
    int status = s->input ? trace_recording(&t) : trace_run(s, &t, words);
    tracing_free(&t);
    syscall_choice_free(&s->choice);
    return status;
}

static int parse_calls(const struct cli_option *option UNUSED, const char *text, void *field,
                       struct tacho_error *error)
{
    return syscall_choice_add(field, text, error);
}

static int parse_with_stacks(const struct cli_option *option, const char *text UNUSED, void *field,
                             struct tacho_error *error)
{
    return parse_stack_mode(option, "unwind", field, error);
}

#define AT(member) offsetof(struct trace_settings, member)

static const struct cli_option which_calls[] = {
    {'e', "event", "CALL,...", parse_calls, AT(choice),
     "only these system calls, which may be globs; after a !, all but these"},
    {0, "expr", "CALL,...", parse_calls, AT(choice), NULL},
    {0, "duration", "MS", parse_duration, AT(choice.least_ns), "only calls that take this long"},
    {0, "failure", NULL, parse_switch, AT(choice.only_failures), "only calls that fail"},
    {'i', "input", "FILE", parse_only_text, AT(input),
     "read a recording, or - for the standard input"},
    {'m', "mmap-pages", "SIZE", parse_ring_size, AT(sample.ring_size),
     "the ring of each CPU, in pages or as in 8M"},
    {0},
};

static const struct cli_option what_to_write[] = {
    {'s', "summary", NULL, parse_switch, AT(only_summary),
     "only a table of each system call's count, errors and times"},
    {'S', "with-summary", NULL, parse_switch, AT(with_summary), "the lines, and then that table"},
    {0, "per-thread", NULL, parse_switch, AT(per_thread), "a table for each thread as well"},
    {0, "call-graph", "MODE", parse_stack_mode, AT(sample.call_graph),
     "add each call's stack: unwind[,BYTES], fp[,DEPTH] or dwarf[,BYTES]"},
    {'g', NULL, NULL, parse_with_stacks, AT(sample.call_graph), "the same as --call-graph unwind"},
    {0, "max-stack", "N", parse_count, AT(max_stack), "add the innermost N addresses of the stack"},
    {0, "format", "table|json|csv", parse_choice, AT(format),
     "how to write the summary (default: table, or by the ending of -o)"},
    {'o', "output", "FILE", parse_text, AT(output),
     "write here, not to the standard error, or with -i the standard output"},
    {'q', "quiet", NULL, parse_quiet, AT(verbosity),
     "leave out notes unless they say that a number is incomplete"},
    {'v', "verbose", NULL, parse_verbose, AT(verbosity), "add notes on how the numbers came about"},
    {0, "errno-summary", NULL, parse_nothing, 0, NULL},
    {0, "syscalls", NULL, parse_nothing, 0, NULL},
    {0, "sort-events", NULL, parse_nothing, 0, NULL},
    {0, "comm", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct refused_option refused[] = {
    {'F', "pf", "tacho record -e page-faults -c 1 -d records each fault."},
    {'T', "time", "tacho script shows the times of what tacho trace record wrote."},
    {'u', "uid", "Use -p \"$(pgrep -u USER)\"."},
    {0, "filter", "Use -e, --duration and --failure, or tacho record --filter."},
    {0, "filter-pids", "tacho leaves out its own calls; choose others with -p."},
    {0, "max-events", "Use --timeout, or pipe -o - to head."},
    {0, "min-stack", "Use --max-stack."},
    {0, "no-syscalls", "Use tacho record -e, and then tacho script."},
    {0, "sched", "tacho record --off-cpu shows where threads wait."},
    {'f', "force", NULL},
    {0, "kernel-syscall-graph", NULL},
    {0, "libtraceevent_print", NULL},
    {0, "map-dump", NULL},
    {0, "print-sample", NULL},
    {0, "proc-map-timeout", NULL},
    {0, "show-on-off-events", NULL},
    {0, "switch-off", NULL},
    {0, "switch-on", NULL},
    {0, "tool_stats", NULL},
    {0},
};

const struct command trace_command = {
    .name = "trace",
    .summary = "show the system calls of a command, a process or the whole machine",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n[OPTION...] -p PID | -t TID | -a\n"
             "[OPTION...] -i FILE\nrecord [OPTION...] [--] COMMAND [ARGUMENT...]",
    .description =
        "Prints each system call with its arguments, result and duration, or sums them up. It "
        "reads "
        "the kernel's tracepoints and never stops the program.\n"
        "tacho trace record takes the options of tacho record, and saves the calls for -i.",
    .examples = "tacho trace -s ./app\nCount and time its system calls.\n"
                "tacho trace --failure -e 'open*' ./app\nSee which files it looks for in vain.\n"
                "tacho trace --duration 10 -g -p 4242\nCatch slow calls, with their stacks.",
    .groups =
        (const struct option_group[]){
            {"Calls", which_calls, 0, refused},
            {"Output", what_to_write, 0, NULL},
            {"Target", target_without_i_option_table, AT(run), NULL},
            {"Gate", gate_option_table, AT(run), NULL},
            {0},
        },
    .runs_a_program = true,
    .settings_size = sizeof(struct trace_settings),
    .defaults = &(const struct trace_settings){.sample.call_graph.mode = CALL_GRAPH_NONE,
                                               .format = SUMMARY_FORMAT_UNSET},
    .run = run_trace,
};
