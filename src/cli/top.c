#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/complain.h"
#include "cli/event_options.h"
#include "cli/reading_options.h"
#include "cli/run_options.h"
#include "cli/sample_options.h"
#include "cli/top_run.h"
#include "event/privilege.h"
#include "inspect/own_processes.h"
#include "record/recorder.h"
#include "run/session.h"
#include "run/target/kept_output.h"
#include "run/target/process_state.h"
#include "run/target/threads.h"

/* By then a sample has faded away. */
#define KEPT_NS (30 * NS_PER_S)

enum { KEPT_SIZE = 16 << 20, PRINTED_ROWS = 20, PROCESSES_LISTED = 10, LONGEST_INTERVAL_S = 3600 };

/* It is left running, and this keeps 3,600 samples of a CPU in view. */
enum { TOP_FREQUENCY = 499 };

struct top_settings {
    struct event_options events;
    struct sample_options sample;
    struct run_options run;
    struct reading_options reading;
    struct browser_setup view;
    uint64_t interval_ns, printed_rows;
    const char *output;
    bool stdio, inlines;
    bool lacks_target; /* and so watches the machine */
};

/* Everything that one run holds open. */
struct watch {
    struct event_list events;
    struct rank rank;
    struct kept_output output;
    struct channel *channel;
    struct session *session;
    struct recorder *recorder;
    struct top_run top;
};

static void list_what_can_be_watched(void)
{
    struct terminal terminal = terminal_of(stderr);
    struct own_processes own = own_processes_find();
    struct table table = {.indent = 2};
    fputc('\n', stderr);
    terminal_paragraph(&terminal, STYLE_PLAIN, "",
                       own.list.len
                           ? "You can watch a command, with tacho top -- COMMAND, or one of "
                             "your own processes, with tacho top -p PID:"
                           : "You can watch a command, with tacho top -- COMMAND.");
    table_column(&table, COLUMN_NUMBER, "PID");
    table_column(&table, COLUMN_NUMBER, "CPU");
    table_column(&table, COLUMN_NAME, "Command");
    for (size_t i = 0; i < MIN(own.list.len, PROCESSES_LISTED); i++) {
        table_cell(&table, STYLE_PLAIN, "%d", own.list.at[i].pid);
        table_cell(&table, STYLE_PLAIN, "%.0f%%", 100 * own.list.at[i].cpu_share);
        table_text(&table, own.list.at[i].name);
    }
    if (own.list.len)
        table_print(&table, &terminal);
    table_free(&table);
    VEC_FREE(&own.list);
}

static void append_ids(char **text, const char *kind, const struct id_list *list)
{
    VEC_EACH(id, &list->ids) {
        char *label = thread_label(*id);
        text_append(text, ", ", "%s %s", kind, label);
        free(label);
    }
}

static char *describe_target(const struct target_options *target)
{
    char *text = text_copy("");
    append_ids(&text, "process", &target->pids);
    append_ids(&text, "thread", &target->tids);
    if (target->cgroups)
        text_append(&text, "", "cgroup %s", target->cgroups);
    else if (target_is_cpu_wide(target))
        text_append(&text, "", "%s", cpus_count(&target->cpus) ? "the chosen CPUs" : "the machine");
    for (char **word = *text ? NULL : target->command; word && *word; word++)
        text_append(&text, " ", "%s", *word);
    return text;
}

static int prepare(struct top_settings *s, struct watch *watch, struct tacho_error *error)
{
    int result = s->run.target.command ? channel_open(&watch->channel, error) : 0;
    if (result == 0 && s->run.target.command && !s->stdio) {
        s->run.target.stdio = watch->output.stdio;
        result = kept_output_open(&watch->output, error);
    }
    if (result == 0)
        result = session_open(&watch->session, &s->run, watch->channel, NULL, error);
    if (result < 0)
        return result;
    watch->top.run = session_run(watch->session);
    if (s->run.target.stdio)
        kept_output_watch(&watch->output, watch->top.run);
    if (!s->stdio)
        result = screen_open(&watch->top.screen, error);
    if (result == 0) /* before the recorder raises this thread's priority, which others inherit */
        result = top_run_start(&watch->top, error);
    struct recorder_setup setup = {.options = &s->sample,
                                   .events = &watch->events,
                                   .machine = s->events.machine,
                                   .run = watch->top.run,
                                   .target = &s->run.target,
                                   .channel = watch->channel,
                                   .sink = recent_sink(watch->top.live.recent),
                                   .rank = &watch->rank,
                                   .command_line = cli_argv};
    return result < 0 ? result : recorder_open(&watch->recorder, &setup, error);
}

static int refuse(const struct top_settings *s, struct watch *watch,
                  const struct tacho_error *error, int status)
{
    top_run_end(&watch->top);
    complain(error, status);
    if (s->lacks_target && error->code == -EACCES &&
        machine_paranoid(s->events.machine) <= PARANOID_OWN_TASKS)
        list_what_can_be_watched();
    return status;
}

static int finish(const struct top_settings *s, struct watch *watch)
{
    struct recording_summary summary = {0};
    struct tacho_error error;
    struct terminal terminal = terminal_of(stderr);
    session_notes(watch->session, &summary.notes);
    recorder_finish(watch->recorder, &summary, &error);
    if (s->stdio) /* whose reader may never take the rest */
        process_state_allow_ending();
    top_run_end(&watch->top);
    if (s->run.target.stdio)
        kept_output_print(&watch->output, stdout);
    if (s->stdio)
        notes_add_all(&summary.notes, &watch->top.live.profile.notes);
    terminal_notes(&terminal, "", &summary.notes, s->stdio ? VERBOSITY_NORMAL : VERBOSITY_QUIET);
    notes_free(&summary.notes);

    char *saved = NULL;
    if (s->output && s->stdio && top_run_save(&watch->top, &saved, &error) < 0)
        return complain_of_output(&error, EXIT_TACHO_FAILED);
    if (saved)
        terminal_paragraph(&terminal, STYLE_BOLD, "tacho: wrote ", saved);
    free(saved);
    if (watch->top.output_error) {
        error_describe_system(&error, watch->top.output_error, "cannot write to standard output");
        return complain_of_output(&error, EXIT_TACHO_FAILED);
    }
    const struct run_outcome *outcome = run_outcome(watch->top.run);
    return outcome->interrupted ? 0 : outcome->exit_status;
}

static int watch_target(struct top_settings *s, struct watch *watch)
{
    struct tacho_error error;
    if (event_options_parse(&s->events, "cycles", &watch->events, &error) < 0 ||
        event_options_bind(&s->events, &watch->events, &s->run.target, &error) < 0)
        return complain(&error, event_options_exit_status(&error, EXIT_USAGE));
    if (sampled_events_check(&watch->events, &error) < 0 ||
        output_spares_command(watch->top.save_path, s->run.target.command, &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (prepare(s, watch, &error) < 0)
        return refuse(s, watch, &error, EXIT_TACHO_FAILED);
    if (session_start(watch->session, &error) < 0)
        return refuse(s, watch, &error, run_failure_status(&error));
    recorder_begin(watch->recorder);
    top_run_begin(&watch->top);
    session_wait(watch->session, RUN_NO_DEADLINE);
    return finish(s, watch);
}

static struct top_run top_run_of(const struct top_settings *s)
{
    struct top_run top = {
        .hooks.interval_ns = s->interval_ns,
        .view = s->view,
        .live = {recent_new(KEPT_NS, KEPT_SIZE), s->reading.replay,
                 .building.naming = reading_options_naming(&s->reading)},
        .save_path = s->output ?: DEFAULT_RECORDING,
    };
    if (!top.view.keys.len)
        top.view.keys = (struct sort_keys){{SORT_SYMBOL, SORT_DSO}, .len = 2};
    top.view.options.row_limit = s->printed_rows;
    top.view.options.whole_names = s->reading.full_names;
    top.live.building.cpus = sort_keys_have(&top.view.keys, SORT_CPU);
    top.live.building.naming.inlines = s->inlines;
    top.live.building.naming.lines = sort_keys_have(&top.view.keys, SORT_SRCLINE) ||
                                     sort_keys_have(&top.view.keys, SORT_SRCFILE);
    return top;
}

static int run_top(void *settings, char **words)
{
    struct top_settings *s = settings;
    struct target_options *target = &s->run.target;
    struct tacho_error error;
    s->stdio |= !isatty(STDOUT_FILENO);
    s->lacks_target = !*words && !target_is_cpu_wide(target) && !target_is_attached(target);
    target->all_cpus |= s->lacks_target;
    if (run_options_finish(&s->run, words, &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (sample_options_misfit(&s->sample))
        return complain_usage("%s", sample_options_misfit(&s->sample));
    if (s->view.keys.fields.count && sort_key_refuse(s->view.keys.fields.names[0], &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (sort_keys_have(&s->view.keys, SORT_WAKER) || sort_keys_have(&s->view.keys, SORT_TIME))
        return complain_usage("only tacho report sorts by waker or time");
    if (s->output && text_equal(s->output, "-"))
        return complain_usage("-o needs a file: the standard output has the profile");
    if (event_options_open(&s->events, &error) < 0)
        return complain(&error, EXIT_TACHO_FAILED);

    char *subject = describe_target(target);
    s->view.subject = subject;
    struct watch watch = {.rank = rank_from_environment(), .top = top_run_of(s)};
    int status = watch_target(s, &watch);
    recorder_free(watch.recorder);
    top_run_free(&watch.top);
    struct record_sink *sink = recent_sink(watch.top.live.recent);
    sink->free(sink);
    session_free(watch.session);
    channel_close(watch.channel);
    if (target->stdio)
        kept_output_close(&watch.output);
    event_list_free(&watch.events);
    event_options_close(&s->events);
    free(subject);
    return status;
}

static int parse_interval(const struct cli_option *option UNUSED, const char *text, void *field,
                          struct tacho_error *error)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.1 && seconds <= LONGEST_INTERVAL_S))
        return fail_with(error, -EINVAL, "'%s' is not a number of seconds from 0.1 to %d", text,
                         LONGEST_INTERVAL_S);
    *(uint64_t *)field = (uint64_t)(seconds * (double)NS_PER_S);
    return 0;
}

#define AT(member) offsetof(struct top_settings, member)
#define FILTER(member) AT(reading.replay.filter.member)

static const struct cli_option how_to_sample[] = {
    {'F', "freq", "HZ", parse_frequency, AT(sample.frequency),
     "samples a second of each running thread (499), or max"},
    {'c', "count", "N", parse_count, AT(sample.period), "take a sample every N events"},
    {0, "call-graph", "MODE", parse_stack_mode, AT(sample.call_graph),
     "how to get stacks: unwind[,BYTES] (the default), fp[,DEPTH], lbr or none"},
    {'g', NULL, NULL, parse_nothing, 0, "take stacks, as tacho does anyway"},
    {'K', "all-user", NULL, parse_switch, AT(sample.user_only), "sample only user code"},
    {'U', "all-kernel", NULL, parse_switch, AT(sample.kernel_only), "sample only the kernel"},
    {'m', "mmap-pages", "SIZE", parse_ring_size, AT(sample.ring_size),
     "the ring of each CPU, in pages or as in 8M; by default it suits the rate"},
    {0},
};

static const struct cli_option what_to_show[] = {
    {0, "stdio", NULL, parse_switch, AT(stdio),
     "print one table after another, as when the output is not a terminal"},
    {0, "tui", NULL, parse_nothing, 0, NULL},
    {'d', "delay", "SECONDS", parse_interval, AT(interval_ns), "between updates (1)"},
    {'E', "entries", "N", parse_count, AT(printed_rows), "the rows of each table of --stdio (20)"},
    {'s', "sort", "KEY,...", parse_sort, AT(view.keys),
     "what the rows go by, as in tacho report (default: symbol,dso)"},
    {0, "children", NULL, parse_switch, AT(view.by_total),
     "order the rows by total share, not by self"},
    {0, "no-children", NULL, parse_switch, AT(view.options.hide_total), "show self alone"},
    {'n', "show-nr-samples", NULL, parse_switch, AT(view.options.show_samples),
     "show the number of samples"},
    {0, "percent-limit", "PERCENT", parse_percent, AT(view.options.percent_limit),
     "leave out rows with a smaller share"},
    {0, "comms", "NAME,...", parse_names, FILTER(comms), "only threads with these names"},
    {0, "dsos", "NAME,...", parse_names, FILTER(dsos), "only samples in these binaries"},
    {0, "symbols", "NAME,...", parse_names, FILTER(symbols), "only samples in these functions"},
    {0, "inline", NULL, parse_switch, AT(inlines),
     "show inlined functions, at the cost of reading debug information"},
    {0, "full-names", NULL, parse_switch, AT(reading.full_names),
     "show names with their parameters"},
    {'o', "output", "FILE", parse_text, AT(output),
     "where the key w saves the recent samples (perf.data); --stdio saves them there at the end"},
    {0},
};

static const struct refused_option refused[] = {
    {'z', "zero", "Older samples fade, and the key z forgets them."},
    {'u', "uid", "Use -p \"$(pgrep -u USER)\"."},
    {'k', "vmlinux", "The kernel's functions are named from /proc/kallsyms."},
    {'r', "realtime", "tacho empties the rings on a thread of its own; -m enlarges them."},
    {'f', "count-filter", "Use --percent-limit."},
    {0, "hierarchy", "Give --sort several keys."},
    {0, "sym-annotate", "Choose the function, and press a."},
    {'b', "branch-any", "Use tacho record -b, and then report --branch-stack."},
    {'j', "branch-filter", "Use tacho record -b, and then report --branch-stack."},
    {0, "hide_kernel_symbols", "Use -K."},
    {0, "hide_user_symbols", "Use -U."},
    {'M', "disassembler-style", "Use tacho record, and then annotate."},
    {0, "asm-raw", "Use tacho record, and then annotate."},
    {0, "objdump", "Use tacho record, and then annotate."},
    {0, "prefix", "Use tacho record, and then annotate."},
    {0, "prefix-strip", "Use tacho record, and then annotate."},
    {0, "source", "Use tacho record, and then annotate."},
    {'w', "column-widths", NULL},
    {0, "fields", NULL},
    {0, "group", NULL},
    {0, "group-sort-idx", NULL},
    {0, "ignore-callees", NULL},
    {0, "kallsyms", NULL},
    {0, "max-stack", NULL},
    {0, "percentage", NULL},
    {0, "raw-trace", NULL},
    {0, "show-total-period", NULL},
    {'D', "dump-symtab", NULL},
    {'v', "verbose", NULL},
    {0, "all-cgroups", NULL},
    {0, "demangle-kernel", NULL},
    {0, "force", NULL},
    {0, "ignore-vmlinux", NULL},
    {0, "namespaces", NULL},
    {0, "no-bpf-event", NULL},
    {0, "num-thread-synthesize", NULL},
    {0, "overwrite", NULL},
    {0, "proc-map-timeout", NULL},
    {0, "show-on-off-events", NULL},
    {0, "stitch-lbr", NULL},
    {0, "switch-off", NULL},
    {0, "switch-on", NULL},
    {0},
};

const struct command top_command = {
    .name = "top",
    .summary = "watch where a command, a process or the whole machine spends its time",
    .usage = "[OPTION...]\n[OPTION...] [--] COMMAND [ARGUMENT...]\n[OPTION...] -p PID | -G CGROUP",
    .description =
        "Samples as tacho record does, with whole stacks, and shows the profile as it changes, in "
        "the browser of tacho report --tui. With no target, it watches the whole machine.\n"
        "Older samples fade. Press f to pause, w to save the last 30 seconds as a recording, and ? "
        "for the other keys. Leaving ends a command that tacho started.",
    .examples =
        "tacho top\nWatch the whole machine.\n"
        "tacho top -p 4242\nWatch a running process.\n"
        "tacho top ./server\nStart a program and watch it.\n"
        "tacho top --stdio -d 10 -G system.slice\nPrint a cgroup's table every ten seconds.",
    .groups =
        (const struct option_group[]){
            {"Events", event_option_table, AT(events), NULL},
            {"Sampling", how_to_sample, 0, NULL},
            {"Target", target_option_table, AT(run), NULL},
            {"What to show", what_to_show, 0, refused},
            {0},
        },
    .runs_a_program = true,
    .settings_size = sizeof(struct top_settings),
    .defaults = &(const struct top_settings){.interval_ns = NS_PER_S,
                                             .printed_rows = PRINTED_ROWS,
                                             .sample.usual_frequency = TOP_FREQUENCY},
    .run = run_top,
};
