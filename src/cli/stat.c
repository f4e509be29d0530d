/* tacho stat: counts events. */
#include <unistd.h>

#include "base/clock.h"
#include "base/rank.h"
#include "base/text.h"
#include "cli/budget_options.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/counting_options.h"
#include "cli/cpu_part_options.h"
#include "cli/metric_options.h"
#include "cli/reading_options.h"
#include "cli/run_options.h"
#include "cli/stat_output.h"
#include "run/target/run.h"
#include "stat/measure/drill.h"
#include "stat/measure/mean.h"
#include "stat/recording/write.h"
#include "support/memory.h"

enum { MOST_RUNS = 100000, LONGEST_INTERVAL_MS = 24 * 3600 * 1000 };

struct stat_settings {
    struct run_options run;
    struct counting_options counting;
    struct budgets budgets;
    struct stat_output output;
    unsigned detail;
    bool no_events, per_thread, no_multiplex, no_merge, keep_going;
    unsigned cpu_parts;
    uint64_t runs, interval_ms, intervals_left;

    /* Of stat record. */
    const char *recording_path;
    struct destination destination;
    struct stat_writer *writer;
};

static const char default_events[] = "task-clock,context-switches,cpu-migrations,page-faults,"
                                     "{cycles,instructions},{branches,branch-misses}";

#define DATA_CACHES "{L1-dcache-loads,L1-dcache-load-misses},{LLC-loads,LLC-load-misses}"
#define CODE_AND_TLBS                                                        \
    "{L1-icache-loads,L1-icache-load-misses},{dTLB-loads,dTLB-load-misses}," \
    "{iTLB-loads,iTLB-load-misses}"
#define PREFETCHES "{L1-dcache-prefetches,L1-dcache-prefetch-misses}"

static const char *const detailed_events[] = {NULL, DATA_CACHES, DATA_CACHES "," CODE_AND_TLBS,
                                              DATA_CACHES "," CODE_AND_TLBS "," PREFETCHES};

static int parse_detail(const struct cli_option *option UNUSED, const char *text UNUSED,
                        void *field, struct tacho_error *error UNUSED)
{
    unsigned *detail = field;
    *detail = MIN(*detail + 1, COUNT_OF(detailed_events) - 1);
    return 0;
}

static const char *find_misfit(const struct stat_settings *s)
{
    const struct target_options *target = &s->run.target;
    if (s->recording_path && (s->runs > 1 || s->no_multiplex || s->counting.metrics.drill))
        return "stat record keeps one run, so it cannot go with -r, --no-multiplex or --drill; "
               "--format json -o FILE saves any result";
    if (s->recording_path && s->output.path && text_equal(s->recording_path, s->output.path))
        return "the table and the recording cannot go to the same file";
    if (s->recording_path && s->no_events)
        return "stat record needs an event, so it cannot go with -n";
    if (s->runs > MOST_RUNS)
        return "-r allows up to 100,000 runs";
    if (s->interval_ms > LONGEST_INTERVAL_MS)
        return "-I allows intervals of up to a day";
    if ((s->runs > 1 || s->no_multiplex) && !target->command)
        return "-r and --no-multiplex need a command to run again";
    if ((s->runs > 1 || s->no_multiplex) && (s->interval_ms || s->per_thread))
        return "-r and --no-multiplex cannot go with -I or --per-thread, which follow one run";
    const struct metric_options *metrics = &s->counting.metrics;
    if (metrics->drill && !target->command)
        return "--drill needs a command to run again";
    if (metrics->drill && (s->runs > 1 || s->interval_ms || s->per_thread || metrics->names.len ||
                           metrics->formulas.len))
        return "--drill cannot go with -r, -I, --per-thread, -M or --metric";
    if (s->intervals_left && !s->interval_ms)
        return "--interval-count needs -I";
    if (cpu_parts_misfit(s->cpu_parts))
        return cpu_parts_misfit(s->cpu_parts);
    if (s->cpu_parts && !target_is_cpu_wide(target))
        return s->cpu_parts == 1U << PART_CPU
                   ? "-A needs -a, -C or -G"
                   : "--per-core, --per-die, --per-socket and --per-node need -a, -C or -G";
    if (s->per_thread && target_is_cpu_wide(target))
        return "--per-thread cannot go with -C or -G";
    if (s->no_events && (s->counting.events.events.texts.len || s->detail))
        return "-n cannot go with -e or -d";
    return NULL;
}

/* As in perf, counts that go down a pipe are for its reader to print. */
static bool prints_counts(const struct stat_settings *s)
{
    return !s->destination.is_standard_output || s->output.path || s->output.log_fd;
}

static void on_cpu(void *context, int cpu, const struct tacho_reading *readings)
{
    stat_writer_cpu(((struct stat_settings *)context)->writer, cpu, readings);
}

static int on_interval(void *context, struct result *interval, uint64_t at_ns)
{
    struct stat_settings *s = context;
    metrics_apply_to_result(s->counting.formulas, interval);
    int code = s->writer ? stat_writer_interval(s->writer, interval, at_ns) : 0;
    if (code < 0)
        return code;
    if (prints_counts(s) && !stat_output_interval(&s->output, interval, at_ns))
        return -s->output.interval_errno;
    return --s->intervals_left ? 0 : INTERVALS_OVER;
}

static int measure_once(struct stat_settings *s, const struct measure_options *options,
                        struct measurement *out, struct tacho_error *error)
{
    if (s->counting.metrics.drill)
        return measure_drilling(out, options, s->counting.formulas,
                                catalog_names(s->counting.events.catalog), error);
    return (s->no_multiplex ? measure_in_passes : measure)(out, options, error);
}

static struct measure_options options_of(struct stat_settings *s)
{
    struct measure_options options = counting_options_for(&s->counting, &s->run);
    options.per_thread = s->per_thread;
    options.per_cpu = s->cpu_parts != 0;
    options.cpu_part = cpu_parts_kind(s->cpu_parts);
    options.default_events = !s->counting.events.events.texts.len && !s->detail &&
                             !metrics_asked_for(&s->counting.metrics);
    options.runs_without_events = s->keep_going;
    options.interval_ns = s->interval_ms * NS_PER_MS;
    options.on_interval = on_interval;
    options.on_cpu = s->recording_path ? on_cpu : NULL;
    options.context = s;
    return options;
}

/* An interrupted run would spoil the mean, so it stands only if it is the first. */
static int measure_runs(struct stat_settings *s, const struct measure_options *options,
                        struct result *result, struct tacho_error *error)
{
    VEC(struct result) runs = {0};
    struct measurement last = {0};
    int code = 0, last_status = 0;
    while (code == 0 && !last.interrupted && runs.len < s->runs) {
        code = measure_once(s, options, &last, error);
        last_status = last.result.exit_status;
        if (code == 0 && last.interrupted && runs.len)
            result_free(&last.result);
        else if (code == 0)
            VEC_PUSH(&runs, last.result);
    }
    if (code == 0) {
        *result = runs.len == 1 ? runs.at[--runs.len] : result_mean(runs.at, runs.len);
        result->exit_status = last.interrupted ? last_status : result->exit_status;
        if (result->runs < s->runs)
            notes_add(&result->notes, NOTE_INCOMPLETE, "interrupted",
                      "Interrupted after %zu of the %zu runs.", (size_t)result->runs,
                      (size_t)s->runs);
    }
    VEC_EACH(run, &runs)
        result_free(run);
    VEC_FREE(&runs);
    return code;
}

static int open_recording(struct stat_settings *s, const struct measure_options *options,
                          const struct rank *rank, struct tacho_error *error)
{
    static const int output_to_stderr[] = {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO};
    char *path = must_have(rank_expand_path(rank, s->recording_path));
    int code = output_spares_command(path, s->run.target.command, error)
                   ?: destination_find(&s->destination, path, error);
    free(path);
    if (s->destination.is_standard_output)
        s->run.target.stdio = output_to_stderr;
    return code ?: stat_writer_open(&s->writer, &s->destination, options, cli_argv, error);
}

static int count_and_report(struct stat_settings *s)
{
    struct tacho_error error;
    struct rank rank = rank_from_environment();
    if (stat_output_open(&s->output, &rank, s->budgets.baseline_path, s->run.target.command,
                         &error) < 0)
        return complain(&error, error.code == -EINVAL ? EXIT_USAGE : EXIT_TACHO_FAILED);
    struct measure_options options = options_of(s);
    if (s->recording_path && open_recording(s, &options, &rank, &error) < 0) {
        stat_output_close(&s->output, NULL);
        return complain_of_output(&error, error.code == -EINVAL ? EXIT_USAGE : EXIT_TACHO_FAILED);
    }
    struct result result;
    if (measure_runs(s, &options, &result, &error) < 0) {
        stat_output_close(&s->output, NULL);
        return complain(&error, run_failure_status(&error));
    }
    result.rank = rank.rank;
    result.ranks = rank.size;
    result.host = rank.rank >= 0 ? text_copy(rank.host) : NULL;
    probe_events_add_notes(&s->counting.list, &result.notes);
    metrics_apply_to_result(s->counting.formulas, &result);
    budgets_note_baseline(&s->budgets, "this run", result_span(&result), &result.notes);

    int status = result.exit_status;
    if (s->writer && stat_writer_finish(s->writer, &result, &error) < 0)
        status = complain_of_output(&error, EXIT_TACHO_FAILED);
    if (prints_counts(s))
        stat_output_result(&s->output, &result, &s->run.target);
    if (stat_output_close(&s->output, &error) < 0)
        status = complain_of_output(&error, EXIT_TACHO_FAILED);
    struct budget_findings findings = {0};
    budgets_check(&s->budgets, &result, &findings);
    int over_budget = tell_of_budgets(&findings);
    budget_findings_free(&findings);
    result_free(&result);
    return status ?: over_budget;
}

/* perf's --no-merge asks for nothing, unless an event is on several PMUs. */
static int check_unmerged(const struct event_list *list, struct tacho_error *error)
{
    VEC_EACH(event, &list->events) {
        if (event->encoding_count < 2)
            continue;
        error_describe(error, -EINVAL, "--no-merge: tacho adds up the PMUs of %s", event->name);
        error_remedy(error, "Name one PMU in the event, as in uncore_imc_0/cas_count_read/.");
        return -EINVAL;
    }
    return 0;
}

static int run_counting(void *settings, char **words)
{
    struct stat_settings *s = settings;
    struct tacho_error error;
    if (run_options_finish(&s->run, words, &error) < 0 || stat_output_check(&s->output, &error) < 0)
        return complain(&error, EXIT_USAGE);
    s->counting.metrics.topdown |= s->counting.metrics.drill;
    if (s->per_thread && s->run.target.all_cpus) { /* counters on CPUs cannot tell threads apart */
        s->run.target.all_cpus = false;
        s->run.target.all_processes = true;
    }
    if (find_misfit(s))
        return complain_usage("%s", find_misfit(s));
    if (budgets_prepare(&s->budgets, &error) < 0)
        return complain(&error, EXIT_USAGE);
    int code = counting_options_open(&s->counting, s->no_events ? NULL : default_events,
                                     detailed_events[s->detail], &s->run, &error);
    if (code == 0 && s->no_merge)
        code = check_unmerged(&s->counting.list, &error);
    int status =
        code == 0 ? count_and_report(s) : complain(&error, counting_failure_status(&error));
    stat_writer_free(s->writer);
    destination_close(&s->destination);
    counting_options_close(&s->counting);
    return status;
}

#define AT(member) offsetof(struct stat_settings, member)

static const struct cli_option how_to_count[] = {
    {'d', "detailed", NULL, parse_detail, AT(detail),
     "add data cache events; twice, code cache and TLB events; three times, prefetches"},
    {'n', "null", NULL, parse_switch, AT(no_events), "count no events: only time the run"},
    {'r', "repeat", "N", parse_count, AT(runs), "run N times, and give means with their spread"},
    {0, "no-multiplex", NULL, parse_switch, AT(no_multiplex),
     "run once for each set of events that fits, so that no count is scaled"},
    {0, "drill", NULL, parse_switch, AT(counting.metrics.drill),
     "with --topdown: run again for each level of the worst branch, so that no count is scaled"},
    {'I', "interval-print", "MS", parse_count, AT(interval_ms),
     "print the counts of each interval"},
    {0, "interval-count", "N", parse_count, AT(intervals_left), "end the run after N intervals"},
    {0, "per-thread", NULL, parse_switch, AT(per_thread),
     "give counts and regions for each thread"},
    {0, "keep-going", NULL, parse_switch, AT(keep_going), NULL},
    {0, "no-merge", NULL, parse_switch, AT(no_merge), NULL},
    {'B', "big-num", NULL, parse_nothing, 0, NULL},
    {0, "scale", NULL, parse_nothing, 0, NULL},
    {0, "hybrid-merge", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct refused_option refused[] = {
    {'g', "group", "Write the events in braces: -e '{cycles,instructions}'."},
    {'S', "sync", "Run sync first, or use tacho compare --prepare sync."},
    {'T', "transaction", "Name the transaction events with -e."},
    {'b', "bpf-prog", NULL},
    {0, "bpf-counters", NULL},
    {0, "all-kernel", "Add :k to the events."},
    {0, "all-user", "Add :u to the events."},
    {0, "cputype", "Name the PMU in the event, as in cpu_core/cycles/."},
    {0, "interval-clear", NULL},
    {0, "iostat", "Name the uncore events with -e."},
    {0, "metric-no-group", NULL},
    {0, "metric-no-merge", NULL},
    {0, "metric-only", "--format json lists the metrics apart from the events."},
    {0, "no-scale", "--format json has each raw count; --no-multiplex avoids scaling."},
    {0, "percore-show-thread", "Use -A for each CPU."},
    {0, "pre", "tacho compare --prepare runs a command before each run."},
    {0, "post", "tacho compare --prepare runs a command between runs."},
    {0, "quiet", "Use -o /dev/null."},
    {0, "smi-cost", "Count msr/smi/ and msr/aperf/ with -e."},
    {0, "table", "tacho compare summarises repeated runs."},
    {0},
};

static const struct cli_option where_to_record[] = {
    {'o', "output", "FILE", parse_text, AT(recording_path),
     "where to record (perf.data), or - for a pipe; before the word record, where to print"},
    {0},
};

/* stat has all but the first, whose -o hides that of the last. */
static const struct option_group groups[] = {
    {"Recording", where_to_record, 0, NULL},
    {"Events", event_option_table, AT(counting.events), NULL},
    {"Metrics", metric_option_table, AT(counting.metrics), NULL},
    {"Functions", function_option_table, AT(counting), NULL},
    {"Counting", how_to_count, 0, refused},
    {"Parts", cpu_part_option_table, AT(cpu_parts), cpu_part_refused_table},
    {"Target", target_option_table, AT(run), NULL},
    {"Gate", gate_option_table, AT(run), NULL},
    {"Budgets", budget_option_table, AT(budgets), NULL},
    {"Output", stat_output_option_table, AT(output), NULL},
    {0},
};

static const struct command stat_record_command = {
    .name = "stat record",
    .summary = "count events, and store the counts in perf.data",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n[OPTION...] -p PID | -t TID | -a",
    .description = "Counts and prints as stat does. tacho stat report and perf stat report read "
                   "the recording. The previous one is kept as perf.data.old.",
    .examples = "tacho stat record -a -I 1000 sleep 60\nKeep a minute's counts of each CPU.",
    .groups = groups,
    .runs_a_program = true,
    .run = run_counting,
};

/* Options may come before a subcommand too. After --, its name is that of a program. */
static int run_stat(void *settings, char **words)
{
    struct stat_settings *s = settings;
    const char *word = words[0] && !text_equal(words[-1], "--") ? words[0] : "";
    if (text_equal(word, "record")) {
        s->recording_path = DEFAULT_RECORDING;
        return command_continue(&stat_record_command, s, words);
    }
    if (!text_equal(word, "report"))
        return run_counting(s, words);
    struct text_list before = {0};
    for (char **each = words - optind; each < words; each++)
        VEC_PUSH(&before.texts, *each);
    return command_nest(&stat_report_command, &before, words + 1);
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count events in a command, a process or the whole machine",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n[OPTION...] -p PID | -t TID | -a\n"
             "record [OPTION...] [-o FILE] [--] COMMAND [ARGUMENT...]\nreport [OPTION...] [FILE]",
    .description =
        "Counts events, and prints them to standard error. Every count has a status: counted, "
        "scaled, not-counted, unsupported or denied. A note gives the cause of each that is "
        "missing.\n"
        "A program that marks regions with libtacho gets a table of them too.\n"
        "stat record also stores the counts in perf.data, and stat report prints them again.",
    .examples = "tacho stat ./app\nCount the usual events.\n"
                "tacho stat -D -1 ./app\nCount only between the program's prctl calls.\n"
                "tacho stat --function solve ./app\nCount each call of one function.\n"
                "tacho stat --topdown ./app\nFind what holds the CPU back.\n"
                "tacho stat -I 1000 -p 4242\nWatch a running process.",
    .groups = groups + 1,
    .runs_a_program = true,
    .settings_size = sizeof(struct stat_settings),
    .defaults = &(const struct stat_settings){.runs = 1, .destination.fd = -1},
    .run = run_stat,
};
