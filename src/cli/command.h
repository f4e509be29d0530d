/* A command is a table: it drives parsing, --help, the man page and shell completion alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "support/exit_status.h"

struct cli_option;

/* Stores an option's text in its field of the settings. The text is NULL where none was given. */
typedef int option_parser(const struct cli_option *option, const char *text, void *field,
                          struct tacho_error *error);

struct cli_option {
    char letter;          /* or 0 */
    const char *name;     /* or NULL */
    const char *argument; /* "FILE", "a|b|c" for a choice, "[N]" if optional, NULL for a switch */
    option_parser *parse;
    size_t offset;    /* of its field */
    const char *help; /* NULL hides a second spelling */
};

struct text_list {
    VEC(const char *) texts;
};

option_parser parse_switch;    /* bool */
option_parser parse_text;      /* const char * */
option_parser parse_only_text; /* the same, refused if it comes again */
option_parser parse_separator; /* the same, where \t is a tab */
option_parser parse_texts;     /* struct text_list: the option may be repeated */
option_parser parse_count;     /* uint64_t, above 0 */
option_parser parse_number;    /* uint64_t */
option_parser parse_percent;   /* double from 0 to 100, with or without its % */
option_parser parse_duration;  /* uint64_t ns, from 1.5s, 10ms, 200us or 50ns; bare, in ms */
option_parser parse_choice;    /* int or enum: the place of the word in `argument`, from 0 */
option_parser parse_quiet;     /* enum verbosity */
option_parser parse_verbose;   /* the same */
option_parser parse_nothing;   /* a perf option that asks for what tacho does anyway */

/* A perf option that tacho lacks. It is refused by name, never ignored. */
struct refused_option {
    char letter;
    const char *name;
    const char *instead; /* the nearest thing that tacho has, as a remedy; or NULL */
};

/* Options whose offsets count from one member of the settings, so that commands can share them.
 * These arrays, like the array of groups, end with an all-zero entry. */
struct option_group {
    const char *title;
    const struct cli_option *options;
    size_t offset;
    const struct refused_option *refused; /* or NULL */
};

struct command {
    const char *name;
    const char *summary;
    const char *usage;       /* what follows "tacho NAME"; one form a line */
    const char *description; /* paragraphs, one a line */
    const char *examples;    /* a command line, then a line on what it does, and so on */
    const struct option_group *groups;
    bool runs_a_program;  /* options end at the first word that is none */
    size_t settings_size; /* the settings start as zeros, or as a copy of `defaults` */
    const void *defaults;
    int (*run)(void *settings, char **words); /* returns the exit status */
};

extern const struct command *const commands[]; /* ends with NULL */

/* Parses argv, whose first word is the command's name, and runs the command. */
int command_main(const struct command *command, int argc, char **argv);

/* After a subcommand, which is the first word: parses the rest into the same settings, and runs. */
int command_continue(const struct command *command, void *settings, char **words);

/* Like command_main(), from within another command, for these words, which it frees, and then the
 * rest. */
int command_nest(const struct command *command, struct text_list *words, char **rest);

/* tacho's own command line, as it was typed. */
extern char **cli_argv;
