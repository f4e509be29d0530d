#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
#include "output/profile/latency_table.h"

enum latency_format { LATENCY_TABLE, LATENCY_JSON, LATENCY_CSV, LATENCY_FORMAT_UNSET };

struct sched_settings {
    bool has_verb; /* so these are the options that follow it */
    const char *input, *output;
    enum latency_format format;
    struct filter filter;
    const char *pids, *timeout;
    bool all_cpus;
    enum verbosity verbosity;
};

/* Options may follow the first of these words too. */
static int parse_on(const struct sched_settings *so_far, char **words)
{
    struct command rest = sched_command;
    rest.defaults = so_far;
    return command_nest(&rest, &(struct text_list){0}, words);
}

static void add_words(struct text_list *list, const char *option, const char *value)
{
    VEC_PUSH(&list->texts, option);
    if (value)
        VEC_PUSH(&list->texts, value);
}

static int record_into(const char *path, const struct sched_settings *s, char **command)
{
    struct text_list list = {0};
    add_words(&list, "record", "--off-cpu");
    add_words(&list, "-q", "--call-graph=none");
    add_words(&list, "-o", path);
    if (s->pids)
        add_words(&list, "-p", s->pids);
    if (s->timeout)
        add_words(&list, "--timeout", s->timeout);
    if (s->all_cpus)
        add_words(&list, "-a", NULL);
    add_words(&list, "--", NULL);
    return command_nest(&record_command, &list, command);
}

static int show_latencies(const struct sched_settings *s, const char *path,
                          struct output_file *file)
{
    static const char *const endings[] = {".txt", ".json", ".csv"};
    size_t format = s->format == LATENCY_FORMAT_UNSET
                        ? format_by_ending(s->output, endings, COUNT_OF(endings))
                        : s->format;
    struct replay_options options = {.filter.times = s->filter.times};
    struct latencies latencies = {0};
    struct replay *replay;
    struct tacho_error error;
    int status = replay_open(&replay, path, &options, &error)
                     ?: latencies_read(&latencies, replay, &s->filter, &error);
    if (status == 0 && format == LATENCY_TABLE) {
        struct terminal out = terminal_of(output_file_begin(file));
        struct view_options view = {.percent_limit = LIMIT_UNSET};
        limit_rows(&view, &out);
        latencies_print(&latencies, replay_notes(replay), &view, &out);
    } else if (status == 0) {
        latencies_write(output_file_begin(file), &latencies, replay_notes(replay),
                        format == LATENCY_CSV ? "," : NULL);
    }
    status = close_results(file, replay_notes(replay), s->verbosity, status, &error);
    latencies_free(&latencies);
    replay_close(replay);
    return status;
}

/* The recording has no name, so that nothing is left behind however tacho ends. */
static int measure_latencies(const struct sched_settings *s, char **command,
                             struct output_file *file)
{
    FILE *recording = tmpfile();
    if (!recording) {
        struct tacho_error error;
        error_describe_system(&error, -errno, "cannot make a temporary file");
        return close_results(file, &(struct notes){0}, s->verbosity, error.code, &error);
    }
    fcntl(fileno(recording), F_SETFD, FD_CLOEXEC);
    char *path = text_format("/dev/fd/%d", fileno(recording));
    int status = record_into(path, s, command);
    if (lseek(fileno(recording), 0, SEEK_END) > 0 && status != EXIT_CANNOT_RUN &&
        status != EXIT_NOT_FOUND) {
        rewind(recording);
        status = show_latencies(s, path, file) ?: status;
    } else {
        output_file_abandon(file);
        output_file_close(file, NULL);
    }
    free(path);
    fclose(recording);
    return status;
}

static int run_latency(struct sched_settings *s, char **words)
{
    if (words[0] && !s->input && file_is_recording(words[0])) {
        s->input = words[0];
        return parse_on(s, words);
    }
    const char *path = s->input ?: DEFAULT_RECORDING;
    bool measures = words[0] || s->pids || s->all_cpus;
    if (measures && s->input)
        return complain_usage("give either a recording, or a command, -p or -a to measure");
    if (!measures && s->timeout)
        return complain_usage("--timeout needs a command, -p or -a");
    struct output_file file;
    return open_results(&file, s->output, false, &path, !measures)
               ?: measures ? measure_latencies(s, words, &file)
                           : show_latencies(s, path, &file);
}

static int run_sched(void *data, char **words)
{
    struct sched_settings *s = data;
    if (s->has_verb)
        return run_latency(s, words);
    struct text_list list = {0};
    if (words[0] && text_equal(words[0], "record")) {
        if (words != cli_argv + 2)
            return complain_usage("the options of sched record follow the word record");
        add_words(&list, "record", "--off-cpu");
        return command_nest(&record_command, &list, words + 1);
    }
    if (!words[0] || strlen(words[0]) < 3 || !text_starts_with("latency", words[0]))
        return complain_usage("sched does `record` and `latency`. For a timeline of each thread, "
                              "use `tacho report -o profile.html`");
    s->has_verb = true;
    return parse_on(s, words);
}

#define AT(member) offsetof(struct sched_settings, member)

static const struct cli_option what_to_measure[] = {
    {'i', "input", "FILE", parse_only_text, AT(input),
     "read this recording, or - for the standard input (default: perf.data)"},
    {'p', "pid", "PID,...", parse_text, AT(pids), "measure these running processes"},
    {'a', "all-cpus", NULL, parse_switch, AT(all_cpus), "measure every thread of the machine"},
    {0, "timeout", "MS", parse_text, AT(timeout), "stop measuring after this long"},
    {0},
};

static const struct cli_option what_to_show[] = {
    {0, "comms", "NAME,...", parse_names, AT(filter.comms), "threads with these names"},
    {0, "tid", "TID,...", parse_id_set, AT(filter.tids), "these threads"},
    {'C', "cpu", "LIST", parse_cpu_set, AT(filter.cpus), "delays that ended on these CPUs"},
    {0, "time", "FROM,TO", parse_times, AT(filter.times), "a part of the run, as in report"},
    {0, "min-wait", "TIME", parse_duration, AT(filter.min_wait_ns),
     "leave out shorter delays: 500us, 10ms"},
    {0, "format", "table|json|csv", parse_choice, AT(format),
     "how to write it (default: table, or by the ending of -o)"},
    {'o', "output", "FILE", parse_text, AT(output), "write here, not to the standard output"},
    {'v', "verbose", NULL, parse_verbose, AT(verbosity), "add notes on how the numbers came about"},
    {0},
};

static const struct refused_option refused[] = {
    {'s', "sort", "Threads go by their longest delay; --format csv can be sorted at will."},
    {0, "CPU", "Use -C."},
    {0, "pids", "Threads are never merged by name."},
    {0},
};

const struct command sched_command = {
    .name = "sched",
    .summary = "show how long threads waited for a CPU",
    .usage = "latency [OPTION...] [FILE]\nlatency [OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "latency [OPTION...] -p PID | -a\nrecord [OPTION...] [--] COMMAND [ARGUMENT...]",
    .description =
        "A thread waits on the run queue from when it is woken or preempted until it runs. "
        "latency sums up each thread's delays, and lists the longest with their times.\n"
        "It measures by itself, or reads a recording of `tacho record --off-cpu` or `perf sched "
        "record`. sched record is short for the first.",
    .examples = "tacho sched latency ./app\nSee which of its threads wait for a CPU.\n"
                "tacho sched latency -a --timeout 5000\nThe same for the machine, over five "
                "seconds.\n"
                "tacho sched latency --min-wait 1ms\nShow the long delays in perf.data.",
    .groups =
        (const struct option_group[]){
            {"What to measure", what_to_measure, 0, NULL},
            {"What to show", what_to_show, 0, refused},
            {0},
        },
    .runs_a_program = true,
    .settings_size = sizeof(struct sched_settings),
    .defaults = &(const struct sched_settings){.format = LATENCY_FORMAT_UNSET},
    .run = run_sched,
};
