#include "inspect/doctor.h"
#include "cli/complain.h"
#include "cli/event_options.h"
#include "inspect/snapshot.h"
#include "output/term/terminal.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

enum doctor_format { FORMAT_TEXT, FORMAT_JSON };

struct doctor_settings {
    struct event_options events;
    const char *snapshot;
    enum doctor_format format;
};

static const char *const STATES[] = {"ok", "limited", "blocked"};

static void print_text(const struct doctor_report *report)
{
    static const enum style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    struct terminal terminal = terminal_of(stdout);
    VEC_EACH(check, &report->checks) {
        char *label = text_format("%-8s %-17s ", STATES[check->state], check->name);
        terminal_paragraph(&terminal, styles[check->state], label, check->finding);
        free(label);
        label = text_format("%-8s %17s ", "", "to mend:");
        if (check->remedy)
            terminal_paragraph(&terminal, STYLE_DIM, label, check->remedy);
        free(label);
    }
}

static void print_json(const struct doctor_report *report)
{
    json_t *checks = json_array();
    VEC_EACH(check, &report->checks)
        json_push(checks,
                  json_pack("{ss ss so so}", "name", check->name, "state", STATES[check->state],
                            "finding", json_text(check->finding), "remedy",
                            check->remedy ? json_text(check->remedy) : json_null()));
    json_file_write(must_have(json_pack("{si so}", "schema", 1, "checks", checks)), stdout);
}

static void examine(const struct doctor_settings *settings)
{
    struct doctor_report report;
    doctor_examine(&report, settings->events.machine, settings->events.catalog);
    (settings->format == FORMAT_JSON ? print_json : print_text)(&report);
    doctor_report_free(&report);
}

static int run(void *untyped, char **words)
{
    struct doctor_settings *settings = untyped;
    if (*words)
        return complain_usage("doctor takes only options, not '%s'", *words);
    struct tacho_error error;
    int code = event_options_open(&settings->events, &error);
    if (code == 0 && settings->snapshot)
        code = snapshot_save(settings->events.machine, settings->snapshot, &error);
    if (code == 0)
        examine(settings);
    event_options_close(&settings->events);
    return code < 0 ? complain(&error, EXIT_BAD_INPUT) : 0;
}

static const struct cli_option options[] = {
    {0, "snapshot", "DIR", parse_text, offsetof(struct doctor_settings, snapshot),
     "also save this machine's description, for explain and list --machine"},
    {0, "format", "text|json", parse_choice, offsetof(struct doctor_settings, format),
     "how to print"},
    {0},
};

static const struct option_group groups[] = {
    {"Options", options, 0, NULL},
    {"Events", events_dir_option_table, offsetof(struct doctor_settings, events), NULL},
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what this user can measure here, and how to mend what they cannot",
    .usage = "[OPTION...]",
    .description = "Checks the PMUs, virtualisation, the paranoid level, capabilities, seccomp, "
                   "the NMI watchdog, limits and user-space reads, and gives the command that "
                   "would mend each. It changes nothing.",
    .examples = "tacho doctor\n"
                "Check this machine.\n"
                "tacho doctor --snapshot server\n"
                "Save its description, to plan for it elsewhere.",
    .groups = groups,
    .settings_size = sizeof(struct doctor_settings),
    .run = run,
};
