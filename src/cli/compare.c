/* tacho compare: did the change help? */
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/budget_options.h"
#include "cli/complain.h"
#include "cli/counting_options.h"
#include "cli/run_options.h"
#include "output/stat/comparison.h"
#include "output/term/progress.h"
#include "stat/compare/rounds.h"
#include "stat/result/json.h"
#include "support/memory.h"
#include "support/output_file.h"
#include "support/printable.h"

enum { MOST_RUNS = 100000 };

struct compare_settings {
    struct run_options run;
    struct counting_options counting;
    struct budgets budgets;
    struct text_list prepare;
    uint64_t runs, warmups;
    bool shell, ignore_failure;
    double tolerance; /* in percent */
    enum sections_format format;
    const char *output;
};

#define SOFTWARE_EVENTS "task-clock,page-faults"

static bool is_saved_result(const char *word)
{
    struct stat file;
    if (stat(word, &file) < 0) /* "jq . a.json" is a command */
        return text_ends_with(word, ".json") && !strchr(word, ' ');
    if (S_ISFIFO(file.st_mode) || text_ends_with(word, ".json"))
        return true;
    struct result result;
    if (!S_ISREG(file.st_mode) || access(word, X_OK) == 0 || result_load(&result, word, NULL) < 0)
        return false;
    result_free(&result);
    return true;
}

static int add_saved(struct comparison *comparison, const char *path)
{
    struct tacho_error error;
    struct result result;
    if (result_load(&result, path, &error) < 0)
        return complain(&error, EXIT_BAD_INPUT);
    comparison_add_contender(comparison, path, true);
    comparison_add_result(comparison, comparison->contenders.len - 1, &result);
    result_free(&result);
    return 0;
}

static int add_command(const struct compare_settings *s, struct comparison *comparison,
                       struct rounds *rounds, const char *line)
{
    struct entrant entrant = {.contender = comparison->contenders.len};
    if (s->prepare.texts.len)
        entrant.prepare = s->prepare.texts.at[MIN(rounds->entrants.len, s->prepare.texts.len - 1)];
    struct tacho_error error;
    int code = 0;
    if (s->shell)
        entrant.command = shell_words_for_shell(line);
    else
        code = shell_words_split(&entrant.command, line, &error);
    VEC_PUSH(&rounds->entrants, entrant);
    comparison_add_contender(comparison, line, false);
    if (entrant.command.unexpanded && !strstr(line, "sh -c ")) /* that one is a shell itself */
        notes_add_on(&comparison->notes, NOTE_CAVEAT, "unexpanded", line,
                     "Without --shell, nothing is expanded in: %s", line);
    if (code == -ENOTSUP)
        error_remedy(&error, "Give --shell, or quote the character.");
    return code < 0 ? complain(&error, EXIT_USAGE) : 0;
}

static int add_contenders(const struct compare_settings *s, struct comparison *comparison,
                          struct rounds *rounds, char **words)
{
    for (; *words; words++) {
        int status = is_saved_result(*words) ? add_saved(comparison, *words)
                                             : add_command(s, comparison, rounds, *words);
        if (status)
            return status;
    }
    if (s->prepare.texts.len > 1 && s->prepare.texts.len != rounds->entrants.len)
        return complain_usage("give --prepare once, or once for each command");
    return 0;
}

static void show_progress(void *progress, uint64_t done, uint64_t all)
{
    progress_show(progress, done, all);
}

static void show_error_output(char *text)
{
    for (text_trim_end(text); text;) {
        char *line = printable(strsep(&text, "\n"), "");
        fprintf(stderr, "     | %s\n", line);
        free(line);
    }
}

static const char *default_events(struct compare_settings *s)
{
    struct machine *machine;
    size_t core_types = 0;
    if (!s->counting.events.events.texts.len && machine_open(&machine, NULL, NULL) == 0) {
        machine_core_pmus(machine, &core_types);
        machine_close(machine);
    }
    return core_types ? SOFTWARE_EVENTS ",{cycles,instructions}" : SOFTWARE_EVENTS;
}

/* False if there is nothing to show. Either way, sets the status to end with. */
static bool run_commands(struct compare_settings *s, struct comparison *comparison,
                         struct rounds *rounds, int *status)
{
    struct tacho_error error;
    if (counting_options_open(&s->counting, default_events(s), NULL, &s->run, &error) < 0) {
        *status = complain(&error, counting_failure_status(&error));
        return false;
    }
    struct progress progress = progress_on(stderr);
    rounds->measure = counting_options_for(&s->counting, &s->run);
    rounds->on_progress = show_progress;
    rounds->context = &progress;
    struct rounds_outcome outcome;
    bool measured = rounds_run(rounds, comparison, &outcome, &error) == 0;
    progress_erase(&progress);
    *status = measured ? outcome.exit_status : complain(&error, outcome.exit_status);
    if (outcome.error_output)
        show_error_output(outcome.error_output);
    free(outcome.error_output);
    return measured;
}

static int check_output(const struct compare_settings *s, const struct comparison *comparison,
                        const struct rounds *rounds, struct tacho_error *error)
{
    int code = output_spares_input(s->output, s->budgets.baseline_path, error);
    VEC_EACH(contender, &comparison->contenders)
        if (code == 0 && contender->saved)
            code = output_spares_input(s->output, contender->label, error);
    VEC_EACH(entrant, &rounds->entrants)
        if (code == 0)
            code = output_spares_command(s->output, entrant->command.list.at, error);
    return code;
}

static int compare_and_report(struct compare_settings *s, struct comparison *comparison,
                              struct rounds *rounds)
{
    int own_failure = rounds->entrants.len ? EXIT_TACHO_FAILED : EXIT_BAD_INPUT, status = 0;
    struct tacho_error error;
    struct output_file file;
    if (check_output(s, comparison, rounds, &error) < 0)
        return complain(&error, EXIT_USAGE);
    if (output_file_open(&file, s->output, false, &error) < 0)
        return complain(&error, own_failure);
    struct budget_findings findings = {0};
    if (!rounds->entrants.len || run_commands(s, comparison, rounds, &status)) {
        comparison_judge(comparison, s->tolerance / 100);
        VEC_EACH(contender, &comparison->contenders)
            budgets_note_baseline(&s->budgets, contender->label, contender->span,
                                  &comparison->notes);
        comparison_write(comparison, s->format, output_file_begin(&file));
        comparison_check_budgets(comparison, &s->budgets, &findings);
    }
    if (output_file_close(&file, &error) < 0)
        status = complain_of_output(&error, own_failure);
    int over_budget = tell_of_budgets(&findings);
    budget_findings_free(&findings);
    return status ? status : over_budget;
}

static int run_compare(void *settings, char **words)
{
    struct compare_settings *s = settings;
    struct tacho_error error;
    if (!words[0])
        return complain_usage("give the commands to compare, each in quotes, or saved results");
    if (s->runs > MOST_RUNS || s->warmups > MOST_RUNS)
        return complain_usage("--runs and --warmup allow up to 100,000 runs");
    bool first_is_baseline = words[1] && !s->budgets.baseline_path;
    if (!first_is_baseline && budgets_prepare(&s->budgets, &error) < 0)
        return complain(&error, EXIT_USAGE);

    struct comparison comparison = {0};
    struct rounds rounds = {
        .warmups = s->warmups, .runs = s->runs, .ignore_failure = s->ignore_failure};
    int status = add_contenders(s, &comparison, &rounds, words);
    if (status == 0)
        status = compare_and_report(s, &comparison, &rounds);
    VEC_EACH(entrant, &rounds.entrants)
        shell_words_free(&entrant->command);
    VEC_FREE(&rounds.entrants);
    comparison_free(&comparison);
    counting_options_close(&s->counting);
    return status;
}

#define AT(member) offsetof(struct compare_settings, member)

static const struct cli_option how_to_run[] = {
    {'r', "runs", "N", parse_count, AT(runs), "measure each command N times; the default is 30"},
    {'w', "warmup", "N", parse_number, AT(warmups),
     "first run each command N times unmeasured; the default is 1"},
    {0, "prepare", "COMMAND", parse_texts, AT(prepare),
     "have a shell run this before each run, unmeasured; give it once, or once for each command"},
    {0, "shell", NULL, parse_switch, AT(shell),
     "run the commands with /bin/sh, which is then measured too"},
    {0, "ignore-failure", NULL, parse_switch, AT(ignore_failure),
     "go on when a command's exit status is not 0"},
    {0},
};

static const struct cli_option what_to_print[] = {
    {0, "tolerance", "PERCENT", parse_percent, AT(tolerance),
     "call a change the same if it is surely within this; the default is 1"},
    {0, "format", SECTIONS_FORMATS, parse_choice, AT(format), "the default is table"},
    {'o', "output", "FILE", parse_text, AT(output), "write there, and not to standard output"},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .summary = "tell whether one command is faster or leaner than another",
    .usage = "[OPTION...] 'COMMAND A' 'COMMAND B'...\n[OPTION...] BEFORE.json AFTER.json...",
    .description =
        "Runs the commands in turns. For wall time, CPU time, peak memory, each event and each "
        "region, it gives the median, the ratio to the first command with its interval, and a "
        "verdict: better, worse, same or inconclusive. All the intervals hold together with 95% "
        "confidence.\n"
        "A result saved by tacho stat --format json can stand in for any command. Without "
        "--baseline, a budget with a sign counts from the first command.",
    .examples = "tacho compare './old data' './new data'\nSee whether a change helped.\n"
                "tacho compare -D -1 ./old ./new\nLeave out what comes before their prctl calls.\n"
                "tacho compare --budget 'cpu-time<=+5%' ./old ./new\nFail if it got slower.",
    .groups =
        (const struct option_group[]){
            {"Runs", how_to_run, 0, NULL},
            {"Events", event_option_table, AT(counting.events), NULL},
            {"Functions", function_option_table, AT(counting), NULL},
            {"Gate", gate_option_table, AT(run), NULL},
            {"Budgets", budget_option_table, AT(budgets), NULL},
            {"Output", what_to_print, 0, NULL},
            {0},
        },
    .settings_size = sizeof(struct compare_settings),
    .defaults =
        &(const struct compare_settings){.runs = 30, .warmups = 1, .tolerance = 1, .output = "-"},
    .run = run_compare,
};
