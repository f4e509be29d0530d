/* tacho merge: sums up the ranks of a job. */
#include "cli/budget_options.h"
#include "cli/command.h"
#include "cli/complain.h"
#include "output/stat/merged.h"
#include "stat/result/json.h"
#include "support/output_file.h"

struct merge_settings {
    struct budgets budgets;
    enum sections_format format;
    const char *output;
};

static int add_file(struct merged *merged, const char *path, struct tacho_error *error)
{
    struct result result;
    int code = result_load(&result, path, error);
    if (code == 0) {
        code = merged_add(merged, &result, path, error);
        result_free(&result);
    }
    return code;
}

static int merge_files(const struct merge_settings *s, struct merged *merged, char **paths,
                       struct tacho_error *error)
{
    struct output_file file;
    int code = 0;
    for (; code == 0 && *paths; paths++)
        code = add_file(merged, *paths, error);
    if (code == 0)
        code = output_file_open(&file, s->output, false, error);
    if (code < 0)
        return code;
    merged_finish(merged);
    budgets_note_baseline(&s->budgets, "this job", result_span(&merged->job.result),
                          &merged->notes);
    merged_write(merged, s->format, output_file_begin(&file));
    return output_file_close(&file, error);
}

static int check_budgets(const struct budgets *budgets, const struct merged *merged)
{
    struct budget_findings findings = {0};
    budgets_check(budgets, &merged->job.result, &findings);
    int status = tell_of_budgets(&findings);
    budget_findings_free(&findings);
    return status;
}

static int run_merge(void *settings, char **words)
{
    struct merge_settings *s = settings;
    if (!words[0])
        return complain_usage("give the result of each rank, as in: tacho merge job.*.json");
    struct tacho_error error;
    int code = budgets_prepare(&s->budgets, &error)
                   ?: output_spares_input(s->output, s->budgets.baseline_path, &error);
    for (char **path = words; code == 0 && *path; path++)
        code = output_spares_input(s->output, *path, &error);
    if (code < 0)
        return complain(&error, EXIT_USAGE);
    struct merged merged = {0};
    int status = merge_files(s, &merged, words, &error) < 0
                     ? complain_of_output(&error, EXIT_BAD_INPUT)
                     : check_budgets(&s->budgets, &merged);
    if (s->format == SECTIONS_CSV) {
        struct terminal terminal = terminal_of(stderr);
        terminal_notes(&terminal, "", &merged.notes, VERBOSITY_NORMAL);
    }
    merged_free(&merged);
    return status;
}

#define AT(member) offsetof(struct merge_settings, member)

static const struct cli_option options[] = {
    {0, "format", SECTIONS_FORMATS "|csv", parse_choice, AT(format), "the default is table"},
    {'o', "output", "FILE", parse_text, AT(output), "write there, and not to standard output"},
    {0},
};

const struct command merge_command = {
    .name = "merge",
    .summary = "sum up the results of the ranks of an MPI job",
    .usage = "[OPTION...] RESULT.json...",
    .description =
        "Reads what tacho stat --format json saved for each rank. For each event and region it "
        "gives the sum, minimum, mean and maximum over the ranks, the imbalance (how far the "
        "maximum is above the mean) and the slowest rank. It works out the job's metrics from the "
        "sums, and names the rank that the others wait for, and those that are missing.\n"
        "Its JSON can stand for a result of stat in compare, --baseline and merge.",
    .examples = "mpirun -n 64 tacho stat --format json -o job.%r.json ./app\n"
                "Save a result for each rank.\n"
                "tacho merge job.*.json\nFind the rank that the others wait for.",
    .groups = (const struct option_group[]){{"Budgets", budget_option_table, AT(budgets), NULL},
                                            {"Output", options, 0, NULL},
                                            {0}},
    .settings_size = sizeof(struct merge_settings),
    .defaults = &(const struct merge_settings){.output = "-"},
    .run = run_merge,
};
