#include "cli/reading_options.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/complain.h"
#include "cli/persona.h"
#include "output/term/progress.h"
#include "profile/sort_keys.h"

const char *default_input(void)
{
    struct stat input;
    bool is_piped = fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode);
    return is_piped && persona()->prefers_pipe ? "-" : DEFAULT_RECORDING;
}

int parse_names(const struct cli_option *option UNUSED, const char *text, void *field,
                struct tacho_error *error UNUSED)
{
    struct name_list *list = field;
    VEC_PUSH(&list->texts, text);
    return 0;
}

int parse_sort(const struct cli_option *option UNUSED, const char *text, void *field,
               struct tacho_error *error)
{
    return sort_keys_parse(field, text, error);
}

int parse_id_set(const struct cli_option *option UNUSED, const char *text, void *field,
                 struct tacho_error *error)
{
    return id_set_parse(field, text, error);
}

int parse_cpu_set(const struct cli_option *option UNUSED, const char *text, void *field,
                  struct tacho_error *error)
{
    struct cpus **cpus = field;
    *cpus = *cpus ?: NEW(struct cpus);
    if (!*text || !cpus_parse(*cpus, text))
        return fail_with(error, -EINVAL, "'%s' is not a list of CPUs, such as 0-3,8", text);
    return 0;
}

int parse_times(const struct cli_option *option UNUSED, const char *text, void *field,
                struct tacho_error *error)
{
    return time_ranges_parse(field, text, error);
}

static int parse_slowest(const struct cli_option *option, const char *text, void *field,
                         struct tacho_error *error)
{
    int status = parse_percent(option, text, field, error);
    if (status == 0 && !(*(double *)field > 0))
        return fail_with(error, -EINVAL, "the percentage must be above 0");
    return status;
}

static int parse_switch_off(const struct cli_option *option UNUSED, const char *text UNUSED,
                            void *field, struct tacho_error *error UNUSED)
{
    *(bool *)field = false;
    return 0;
}

#define AT(member) offsetof(struct reading_options, member)
#define FILTER(member) AT(replay.filter.member)

const struct cli_option filter_option_table[] = {
    {0, "comms", "NAME,...", parse_names, FILTER(comms), "threads with these names"},
    {0, "comm", "NAME,...", parse_names, FILTER(comms), NULL},
    {0, "pid", "PID,...", parse_id_set, FILTER(pids), "these processes"},
    {0, "tid", "TID,...", parse_id_set, FILTER(tids), "these threads"},
    {0, "cpu", "LIST", parse_cpu_set, FILTER(cpus), "these CPUs, as in 0-3,8"},
    {'d', "dsos", "NAME,...", parse_names, FILTER(dsos), "samples in these binaries"},
    {0, "dso", "NAME,...", parse_names, FILTER(dsos), NULL},
    {'S', "symbols", "NAME,...", parse_names, FILTER(symbols), "samples in these functions"},
    {0, "symbol", "NAME,...", parse_names, FILTER(symbols), NULL},
    {0, "symbol-filter", "TEXT", parse_text, FILTER(symbol_part),
     "samples in functions with this in their name"},
    {0, "srcline", "FILE[:LINE],...", parse_names, FILTER(srclines),
     "samples in these files or lines"},
    {0, "time", "FROM,TO", parse_times, FILTER(times),
     "a part of the run: 200ms,1.5s from the first sample, 10%-50%, 14:05:09.2,14:05:10 by the "
     "clock, or seconds as script shows them"},
    {0, "min-wait", "TIME", parse_duration, FILTER(min_wait_ns),
     "leave out shorter waits: 500us, 10ms"},
    {0, "exclude", "FUNCTION,...", parse_names, FILTER(excluded),
     "leave out the samples and waits that have one of these on their stack; * stands for any "
     "text"},
    {0, "region", "NAME,...", parse_names, FILTER(regions), "samples within these regions"},
    {0, "slowest", "PERCENT", parse_slowest, FILTER(slowest),
     "samples within the slowest calls of each region, or of those given with --region"},
    {0, "filter", "CONDITION", parse_text, FILTER(fields),
     "samples of tracepoints whose fields pass, as in 'count > 4096 && fd == 1'"},
    {0, "weight", "FIELD", parse_text, FILTER(weight),
     "weigh each sample of a tracepoint by one of its fields, such as a size"},
    {0},
};

const struct cli_option symbol_option_table[] = {
    {0, "no-inline", NULL, parse_switch, AT(no_inlines),
     "count inlined code as the function that holds it, as perf does"},
    {0, "inline", NULL, parse_switch_off, AT(no_inlines), NULL},
    {0, "interpreter", NULL, parse_switch, AT(replay.shows_interpreter),
     "show the Python interpreter's own frames too"},
    {0, "full-names", NULL, parse_switch, AT(full_names),
     "show names with their parameters, and never shorten them"},
    {0, "demangle", NULL, parse_nothing, 0, NULL},
    {0, "symfs", "FOLDER", parse_text, AT(replay.symfs), "look for binaries under this folder"},
    {0, "kallsyms", "FILE", parse_text, AT(replay.kallsyms),
     "a copy of the recorded machine's /proc/kallsyms"},
    {'f', "force", NULL, parse_switch, AT(replay.force),
     "pass over damage in a recording's header"},
    {0},
};

const struct refused_option refused_reading_options[] = {
    {'k', "vmlinux", "Give --kallsyms a copy of the recorded machine's /proc/kallsyms."},
    {'D', "dump-raw-trace",
     "`tacho script` prints the samples; `perf report -D` prints every record."},
    {0, "itrace", "tacho does not decode processor traces."},
    {0, "no-demangle", "--full-names tells overloads apart."},
    {0, "max-stack", "--percent-limit prunes a tree."},
    {0, "percentage",
     "Shares are of the samples that pass the filters; under the name perf, of all samples."},
    {0, "guestmount", NULL},
    {0, "guestkallsyms", NULL},
    {0, "demangle-kernel", NULL},
    {0, "stitch-lbr", NULL},
    {0, "show-on-off-events", NULL},
    {0, "switch-on", "Choose a part of the run with --time."},
    {0, "switch-off", "Choose a part of the run with --time."},
    {0, "ignore-vmlinux", "tacho never reads a vmlinux."},
    {0, "stdio-color", "Colour is for terminals, and NO_COLOR turns it off."},
    {0},
};

int reading_options_check(const struct reading_options *options, struct tacho_error *error)
{
    const struct replay_options *replay = &options->replay;
    struct stat status;
    if (replay->symfs && (stat(replay->symfs, &status) < 0 || !S_ISDIR(status.st_mode)))
        return fail_with(error, -ENOTDIR, "--symfs: %s is not a folder", replay->symfs);
    if (replay->kallsyms && access(replay->kallsyms, R_OK) < 0)
        return fail_system(error, -errno, "--kallsyms: cannot read %s", replay->kallsyms);
    return 0;
}

struct naming_options reading_options_naming(const struct reading_options *options)
{
    return (struct naming_options){
        .inlines = !options->no_inlines,
        .lines = options->replay.filter.srclines.texts.len > 0,
        .style = options->full_names ? NAME_FULL : NAME_PLAIN,
    };
}

static void tell_progress(void *progress, const char *doing, const char *path, double done)
{
    progress_tell(progress, doing, path, done);
}

int load_with_progress(struct profile *profile, const char *const *paths, size_t count,
                       struct load_options options, struct tacho_error *error)
{
    struct progress progress = progress_on(stderr);
    options.progress = tell_progress;
    options.progress_context = &progress;
    int status = profile_load(profile, paths, count, &options, error);
    progress_erase(&progress);
    return status;
}

size_t format_by_ending(const char *path, const char *const *endings, size_t count)
{
    size_t format = count - 1;
    while (format && !(path && text_ends_with(path, endings[format])))
        format--;
    return format;
}

int open_results(struct output_file *file, const char *path, bool for_a_program,
                 const char *const *recordings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *input = text_equal(recordings[i], "-") ? "/dev/stdin" : recordings[i];
        if (output_spares_input(path, input, NULL) < 0)
            return complain_usage("-o %s would overwrite the recording", path);
    }
    if (!path && for_a_program && isatty(STDOUT_FILENO))
        return complain_usage("this format is not for a terminal: add -o FILE");
    struct tacho_error error;
    return output_file_open(file, path ?: "-", false, &error) < 0 ? complain(&error, EXIT_BAD_INPUT)
                                                                  : 0;
}

int close_results(struct output_file *file, const struct notes *notes, enum verbosity verbosity,
                  int status, struct tacho_error *error)
{
    if (status < 0)
        output_file_abandon(file);
    int closed = output_file_close(file, status < 0 ? NULL : error);
    if (status < 0 || closed < 0)
        return complain_of_output(error, status == FIELD_MISTAKE ? EXIT_USAGE : EXIT_BAD_INPUT);
    struct terminal errors = terminal_of(stderr);
    terminal_notes(&errors, "", notes, verbosity);
    return 0;
}
