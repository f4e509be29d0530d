#include "output/stat/explain.h"
#include "cli/complain.h"
#include "cli/counting_options.h"
#include "cli/metric_options.h"
#include "support/json_file.h"
#include "support/memory.h"

enum explain_format { FORMAT_TEXT, FORMAT_JSON };

struct explain_settings {
    struct counting_options counting;
    struct run_options run;
    enum explain_format format;
};

static int explain(struct explain_settings *settings, struct tacho_error *error)
{
    const struct event_options *events = &settings->counting.events;
    struct plan plan;
    int code = counting_options_open(&settings->counting, NULL, NULL, &settings->run, error);
    code = code ?: plan_make(&plan, &settings->counting.list, events->machine, error);
    if (code < 0)
        return code;

    struct explanation explanation;
    explanation_make(&explanation, &plan, &settings->counting.list, events->machine,
                     catalog_names(events->catalog));
    struct terminal terminal = terminal_of(stdout);
    if (settings->format == FORMAT_JSON)
        json_file_write(explanation_to_json(&explanation), stdout);
    else
        explanation_print(&explanation, &terminal);
    explanation_free(&explanation);
    plan_free(&plan);
    return 0;
}

static int run(void *untyped, char **words)
{
    struct explain_settings *settings = untyped;
    struct counting_options *counting = &settings->counting;
    for (; *words; words++)
        VEC_PUSH(&counting->events.events.texts, *words);
    if (!counting->events.events.texts.len && !metrics_asked_for(&counting->metrics))
        return complain_usage("say what to explain: -e EVENTS, --topdown or -M METRIC");

    struct tacho_error error;
    int code = explain(settings, &error);
    counting_options_close(counting);
    if (code == 0)
        return 0;
    return complain(&error,
                    counting_failure_status(&error) == EXIT_USAGE ? EXIT_USAGE : EXIT_BAD_INPUT);
}

static const struct cli_option options[] = {
    {'a', "all-cpus", NULL, parse_switch, offsetof(struct explain_settings, run.target.all_cpus),
     "choose metrics' events as for a run on all CPUs"},
    {0, "format", "text|json", parse_choice, offsetof(struct explain_settings, format),
     "how to print"},
    {0},
};

static const struct option_group groups[] = {
    {"Events", event_option_table, offsetof(struct explain_settings, counting.events), NULL},
    {"Metrics", metric_option_table, offsetof(struct explain_settings, counting.metrics), NULL},
    {"Machine", machine_option_table, offsetof(struct explain_settings, counting.events), NULL},
    {"Options", options, 0, NULL},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .summary = "show how events would be encoded, grouped and opened",
    .usage = "[OPTION...] -e EVENTS\n[OPTION...] --topdown\n[OPTION...] -M METRIC",
    .description =
        "Shows the groups as they would open, each config field by field, the names of raw codes, "
        "what tacho changed and why, and what privilege is needed. It measures nothing.",
    .examples = "tacho explain -e '{cycles,instructions}:u,page-faults'\n"
                "Show the groups, and whether each event opens here.\n"
                "tacho explain --machine server --topdown\n"
                "Plan for a machine that was saved with tacho doctor --snapshot server.",
    .groups = groups,
    .settings_size = sizeof(struct explain_settings),
    .run = run,
};
