#include "cli/commands.h"

#include "base/spelling.h"
#include "base/text.h"

const struct command *const commands[] = {
    &stat_command,         &record_command, &top_command,
    &trace_command,        &sched_command,  &report_command,
    &annotate_command,     &script_command, &evlist_command,
    &buildid_list_command, &inject_command, &diff_command,
    &compare_command,      &merge_command,  &list_command,
    &explain_command,      &doctor_command, NULL,
};

/* A task has the commands from its first up to the next task's. */
static const struct {
    const struct command *first;
    const char *title;
} tasks[] = {
    {&stat_command, "Measure a program"},
    {&report_command, "Read a recording"},
    {&diff_command, "Compare and combine results"},
    {&list_command, "See what can be measured"},
};

const char *task_starting_at(const struct command *command)
{
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        if (tasks[i].first == command)
            return tasks[i].title;
    return NULL;
}

char **cli_argv;

/* perf's commands that tacho lacks, each with the nearest thing that it has. */
static const struct {
    const char *name, *instead;
} refused[] = {
    {"archive", "A recording of tacho's carries its names: copy the one file."},
    {"bench", "tacho compare times your own commands."},
    {"buildid-cache", "tacho keeps no cache: a recording carries its names."},
    {"c2c", "tacho record -d keeps each sample's data address."},
    {"check", "tacho doctor shows what this build and this machine can do."},
    {"config", "tacho has no configuration file."},
    {"daemon", "Run tacho record under your service manager."},
    {"data", "tacho report --format json, csv, pprof or firefox converts a recording."},
    {"ftrace", "tacho stat --function NAME times the calls of a user function."},
    {"iostat", "Name the uncore events with tacho stat -e."},
    {"kallsyms", "Search /proc/kallsyms with grep."},
    {"kmem", "Record the kmem:* tracepoints, and read them with tacho script."},
    {"kvm", "Add :G or :H to an event to count the guest or the host."},
    {"kwork", "Record the irq:* and workqueue:* tracepoints, and read them with tacho script."},
    {"lock",
     "tacho record --off-cpu shows where threads wait, and report --sort waker who held the lock."},
    {"mem", "tacho record -d -W keeps each sample's data address and weight."},
    {"probe", "-e call:FUNCTION and -e sdt:PROVIDER:NAME are events with no set-up."},
    {"test", "tacho doctor checks what this machine can measure."},
    {"timechart", "tacho report -o profile.html has a timeline of each thread."},
};

const struct command *command_named(const char *name, struct tacho_error *error)
{
    struct spelling spelling = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (text_equal((*command)->name, name))
            return *command;
        spelling_offer(&spelling, (*command)->name);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        if (text_equal(refused[i].name, name)) {
            error_describe(error, -EINVAL, "perf's %s is not a command of tacho", name);
            error_remedy(error, "%s", refused[i].instead);
            return NULL;
        }
    }
    error_describe(error, -EINVAL, "there is no command '%s'", name);
    if (spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(error, "See tacho --help.");
    return NULL;
}
