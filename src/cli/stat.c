/* tacho stat: counts events. */
#include "base/clock.h"
#include "base/rank.h"
#include "base/text.h"
#include "cli/budget_options.h"
#include "cli/complain.h"
#include "cli/counting_options.h"
#include "cli/metric_options.h"
#include "cli/run_options.h"
#include "cli/stat_output.h"
#include "run/target/run.h"
#include "stat/measure/drill.h"
#include "stat/measure/mean.h"
#include "support/memory.h"

enum { MOST_RUNS = 100000, LONGEST_INTERVAL_MS = 24 * 3600 * 1000 };

struct stat_settings {
    struct run_options run;
    struct counting_options counting;
    struct budgets budgets;
    struct stat_output output;
    unsigned detail;
    bool no_events, per_thread, no_multiplex, no_merge, keep_going;
    unsigned cpu_parts; /* a bit for each part_kind that was asked for */
    uint64_t runs, interval_ms, intervals_left;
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

/* The option's name ends with that of the kind, unless it is -A. */
static int parse_cpu_part(const struct cli_option *option, const char *text UNUSED, void *field,
                          struct tacho_error *error UNUSED)
{
    enum part_kind kind = PART_NODE;
    while (kind > PART_CPU && !text_ends_with(option->name, result_part_kind_name(kind)))
        kind--;
    *(unsigned *)field |= 1U << kind;
    return 0;
}

static const char *find_misfit(const struct stat_settings *s)
{
    const struct target_options *target = &s->run.target;
    if (target->command &&
        (text_equal(*target->command, "record") || text_equal(*target->command, "report")))
        return "perf's stat record and stat report are not commands of tacho: save a result with "
               "--format json -o FILE, and give it to tacho compare";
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
    if (s->cpu_parts & (s->cpu_parts - 1))
        return "choose one of -A, --per-core, --per-die, --per-socket and --per-node";
    if (s->cpu_parts && !target_is_cpu_wide(target))
        return s->cpu_parts == 1U << PART_CPU
                   ? "-A needs -a, -C or -G"
                   : "--per-core, --per-die, --per-socket and --per-node need -a, -C or -G";
    if (s->per_thread && target_is_cpu_wide(target))
        return "--per-thread needs a command, -p or -t, and cannot go with -a, -C or -G";
    if (s->no_events && (s->counting.events.events.texts.len || s->detail))
        return "-n cannot go with -e or -d";
    return NULL;
}

static int on_interval(void *context, struct result *interval, uint64_t at_ns)
{
    struct stat_settings *s = context;
    metrics_apply_to_result(s->counting.formulas, interval);
    if (!stat_output_interval(&s->output, interval, at_ns))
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

/* An interrupted run would spoil the mean, so it stands only if it is the first. */
static int measure_runs(struct stat_settings *s, struct result *result, struct tacho_error *error)
{
    struct measure_options options = counting_options_for(&s->counting, &s->run);
    options.per_thread = s->per_thread;
    options.per_cpu = s->cpu_parts != 0;
    options.cpu_part = s->cpu_parts ? (enum part_kind)__builtin_ctz(s->cpu_parts) : PART_CPU;
    options.default_events = !s->counting.events.events.texts.len && !s->detail &&
                             !metrics_asked_for(&s->counting.metrics);
    options.runs_without_events = s->keep_going;
    options.interval_ns = s->interval_ms * NS_PER_MS;
    options.on_interval = on_interval;
    options.context = s;

    VEC(struct result) runs = {0};
    struct measurement last = {0};
    int code = 0, last_status = 0;
    while (code == 0 && !last.interrupted && runs.len < s->runs) {
        code = measure_once(s, &options, &last, error);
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

static int count_and_report(struct stat_settings *s)
{
    struct tacho_error error;
    struct rank rank = rank_from_environment();
    if (stat_output_open(&s->output, &rank, s->budgets.baseline_path, s->run.target.command,
                         &error) < 0)
        return complain(&error, error.code == -EINVAL ? EXIT_USAGE : EXIT_TACHO_FAILED);
    struct result result;
    if (measure_runs(s, &result, &error) < 0) {
        stat_output_close(&s->output, NULL);
        return complain(&error, run_failure_status(&error));
    }
    result.rank = rank.rank;
    result.ranks = rank.size;
    result.host = rank.rank >= 0 ? text_copy(rank.host) : NULL;
    probe_events_add_notes(&s->counting.list, &result.notes);
    metrics_apply_to_result(s->counting.formulas, &result);
    budgets_note_baseline(&s->budgets, "this run", result_span(&result), &result.notes);
    stat_output_result(&s->output, &result, &s->run.target);

    int status = result.exit_status;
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

static int run_stat(void *settings, char **words)
{
    struct stat_settings *s = settings;
    struct tacho_error error;
    if (run_options_finish(&s->run, words, &error) < 0 || stat_output_check(&s->output, &error) < 0)
        return complain(&error, EXIT_USAGE);
    s->counting.metrics.topdown |= s->counting.metrics.drill;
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
    {'A', "no-aggr", NULL, parse_cpu_part, AT(cpu_parts), "give counts for each CPU"},
    {0, "per-core", NULL, parse_cpu_part, AT(cpu_parts), "give counts for each core"},
    {0, "per-die", NULL, parse_cpu_part, AT(cpu_parts), "give counts for each die"},
    {0, "per-socket", NULL, parse_cpu_part, AT(cpu_parts), "give counts for each socket"},
    {0, "per-node", NULL, parse_cpu_part, AT(cpu_parts), "give counts for each NUMA node"},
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
    {0, "per-cache", "Use --per-die or --per-core."},
    {0, "per-cluster", "Use --per-die or --per-core."},
    {0, "percore-show-thread", "Use -A for each CPU."},
    {0, "pre", "tacho compare --prepare runs a command before each run."},
    {0, "post", "tacho compare --prepare runs a command between runs."},
    {0, "quiet", "Use -o /dev/null."},
    {0, "smi-cost", "Count msr/smi/ and msr/aperf/ with -e."},
    {0, "table", "tacho compare summarises repeated runs."},
    {0},
};

const struct command stat_command = {
    .name = "stat",
    .summary = "count events in a command, a process or the whole machine",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n[OPTION...] -p PID | -t TID | -a",
    .description =
        "Counts events, and prints them to standard error. Every count has a status: counted, "
        "scaled, not-counted, unsupported or denied. A note gives the cause of each that is "
        "missing.\n"
        "A program that marks regions with libtacho gets a table of them too.",
    .examples = "tacho stat ./app\nCount the usual events.\n"
                "tacho stat -D -1 ./app\nCount only between the program's prctl calls.\n"
                "tacho stat --function solve ./app\nCount each call of one function.\n"
                "tacho stat --topdown ./app\nFind what holds the CPU back.\n"
                "tacho stat -I 1000 -p 4242\nWatch a running process.",
    .groups =
        (const struct option_group[]){
            {"Events", event_option_table, AT(counting.events), NULL},
            {"Metrics", metric_option_table, AT(counting.metrics), NULL},
            {"Functions", function_option_table, AT(counting), NULL},
            {"Counting", how_to_count, 0, refused},
            {"Target", target_option_table, AT(run), NULL},
            {"Gate", gate_option_table, AT(run), NULL},
            {"Budgets", budget_option_table, AT(budgets), NULL},
            {"Output", stat_output_option_table, AT(output), NULL},
            {0},
        },
    .runs_a_program = true,
    .settings_size = sizeof(struct stat_settings),
    .defaults = &(const struct stat_settings){.runs = 1},
    .run = run_stat,
};
