/* tacho stat report: prints what stat record stored. */
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/cpu_part_options.h"
#include "cli/reading_options.h"
#include "cli/stat_output.h"
#include "stat/recording/read.h"

struct stat_report_settings {
    const char *input;
    unsigned cpu_parts;
    struct stat_output output;
};

static bool on_interval(void *context, const struct result *interval, uint64_t at_ns)
{
    return stat_output_interval(context, interval, at_ns);
}

/* As in perf, the heading has the recorder's own command line, which says what was measured. */
static void print_result(struct stat_output *output, const struct stat_recording *recording)
{
    bool is_named = recording->command_line && !(recording->is_pipe && output->perf_text);
    char *subject[] = {is_named ? recording->command_line : (char[]){"pipe"}, NULL};
    stat_output_result(output, &recording->result, &(struct target_options){.command = subject});
}

static int run_stat_report(void *settings, char **words)
{
    struct stat_report_settings *s = settings;
    struct tacho_error error;
    if (words[0] && (words[1] || s->input))
        return complain_usage("stat report reads one recording at a time");
    if (cpu_parts_misfit(s->cpu_parts))
        return complain_usage("%s", cpu_parts_misfit(s->cpu_parts));
    const char *input = words[0] ?: s->input ?: default_input();
    struct rank rank = rank_from_environment();
    if (stat_output_check(&s->output, &error) < 0 ||
        stat_output_open(&s->output, &rank, input, NULL, &error) < 0)
        return complain(&error, error.code == -EINVAL ? EXIT_USAGE : EXIT_BAD_INPUT);

    struct stat_reading_options options = {s->cpu_parts != 0, cpu_parts_kind(s->cpu_parts),
                                           on_interval, &s->output};
    struct stat_recording recording;
    int code = stat_recording_read(&recording, input, &options, &error);
    if (code == 0)
        print_result(&s->output, &recording);
    stat_recording_free(&recording);
    if (code < 0)
        output_file_abandon(&s->output.file);
    int closed = stat_output_close(&s->output, code < 0 ? NULL : &error);
    return code < 0 || closed < 0 ? complain_of_output(&error, EXIT_BAD_INPUT) : 0;
}

#define AT(member) offsetof(struct stat_report_settings, member)

static const struct cli_option what_to_read[] = {
    {'i', "input", "FILE", parse_only_text, AT(input),
     "the recording, or - for the standard input (default: perf.data)"},
    {0},
};

const struct command stat_report_command = {
    .name = "stat report",
    .summary = "print the counts that stat record stored",
    .usage = "[OPTION...] [FILE]",
    .description = "Prints a recording of tacho stat record or perf stat record to standard error, "
                   "in any of stat's formats. Counts of CPUs can be grouped anew.",
    .examples = "tacho stat report --per-socket\nAdd up the CPUs of each socket.",
    .groups =
        (const struct option_group[]){
            {"Input", what_to_read, 0, NULL},
            {"Parts", cpu_part_option_table, AT(cpu_parts), cpu_part_refused_table},
            {"Output", stat_output_option_table, AT(output), NULL},
            {0},
        },
    .settings_size = sizeof(struct stat_report_settings),
    .run = run_stat_report,
};
