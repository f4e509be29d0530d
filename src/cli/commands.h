/* tacho's commands. */
#pragma once

#include "cli/command.h"

extern const struct command stat_command, record_command, report_command, annotate_command,
    script_command, diff_command, compare_command, merge_command, list_command, explain_command,
    doctor_command;
extern const struct command top_command, trace_command;
extern const struct command sched_command, stat_report_command;
extern const struct command evlist_command, buildid_list_command, inject_command;

/* The heading that --help puts above this command, or NULL if it shares the one before. */
const char *task_starting_at(const struct command *command);

const struct command *command_named(const char *name, struct tacho_error *error);
