#include "cli/help.h"

#include <string.h>

#include "cli/commands.h"
#include "output/term/terminal.h"
#include "support/memory.h"

enum { HELP_COLUMN = 30, WIDEST = 100 };

static struct terminal help_terminal(FILE *stream)
{
    struct terminal terminal = terminal_of(stream);
    terminal.columns = terminal.columns ? MIN(terminal.columns, WIDEST) : WIDEST;
    return terminal;
}

void help_print_overview(FILE *stream)
{
    struct terminal terminal = help_terminal(stream);
    fputs("tacho counts and profiles just the part of a program that you mean.\n\n"
          "Usage: tacho COMMAND [OPTION...]\n",
          stream);
    for (const struct command *const *command = commands; *command; command++) {
        const char *task = task_starting_at(*command);
        if (task)
            terminal_print(&terminal, STYLE_BOLD, "\n%s:\n", task);
        char *label = text_format("  %-14s", (*command)->name);
        terminal_paragraph(&terminal, STYLE_PLAIN, label, (*command)->summary);
        free(label);
    }
    fputs("\nSee tacho COMMAND --help for its options, and tacho --version.\n", stream);
}

static void print_option(const struct terminal *terminal, const struct cli_option *option)
{
    const char *argument = option->argument ? option->argument : "";
    bool optional = argument[0] == '[';
    const char *joint = optional ? (option->name ? "[=" : "[") : *argument ? " " : "";
    char *spelling = text_format("  %c%c%s%s%s%s", option->letter ? '-' : ' ',
                                 option->letter ? option->letter : ' ',
                                 !option->name    ? ""
                                 : option->letter ? ", --"
                                                  : "  --",
                                 option->name ? option->name : "", joint, argument + optional);
    bool own_line = strlen(spelling) + 2 > HELP_COLUMN;
    if (own_line)
        fprintf(terminal->stream, "%s\n", spelling);
    char *label = text_format("%-*s", HELP_COLUMN, own_line ? "" : spelling);
    terminal_paragraph(terminal, STYLE_PLAIN, label, option->help);
    free(label);
    free(spelling);
}

void help_print_command(const struct command *command, FILE *stream)
{
    struct terminal terminal = help_terminal(stream);
    char *copy = text_copy(command->usage), *rest = copy;
    for (const char *lead = "Usage:"; rest; lead = "")
        fprintf(stream, "%6s tacho %s %s\n", lead, command->name, strsep(&rest, "\n"));
    free(copy);

    for (rest = copy = text_copy(command->description); rest;) {
        fputc('\n', stream);
        terminal_paragraph(&terminal, STYLE_PLAIN, "", strsep(&rest, "\n"));
    }
    free(copy);

    for (const struct option_group *group = command->groups; group->options; group++) {
        if (group->title)
            terminal_print(&terminal, STYLE_BOLD, "\n%s:\n", group->title);
        for (const struct cli_option *option = group->options; option->parse; option++)
            if (option->help)
                print_option(&terminal, option);
    }

    terminal_print(&terminal, STYLE_BOLD, "\nExamples:\n");
    for (rest = copy = text_copy(command->examples); rest;) {
        fprintf(stream, "  %s\n", strsep(&rest, "\n"));
        if (rest)
            terminal_paragraph(&terminal, STYLE_PLAIN, "      ", strsep(&rest, "\n"));
    }
    free(copy);
}
