/* Runs a command's option tables through getopt_long. */
#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/complain.h"
#include "cli/help.h"
#include "cli/persona.h"
#include "support/memory.h"

enum { FIRST_LONG_CODE = 256, GO_ON = -1 };

/* One of `option` and `refused` is set; neither for --help. */
struct option_entry {
    char letter;
    const char *name;
    const struct cli_option *option;
    const struct refused_option *refused;
    void *field;
};

struct option_parser {
    const struct command *command;
    VEC(struct option_entry) entries;
    VEC(struct option) longs;
    VEC(char) shorts;
};

static void add_entry(struct option_parser *parser, struct option_entry entry)
{
    const char *argument = entry.option ? entry.option->argument : entry.refused ? "[]" : NULL;
    int has_argument = !argument            ? no_argument
                       : argument[0] == '[' ? optional_argument
                                            : required_argument;
    if (entry.name)
        VEC_PUSH(&parser->longs,
                 {entry.name, has_argument, NULL, FIRST_LONG_CODE + (int)parser->entries.len});
    if (entry.letter) {
        VEC_PUSH(&parser->shorts, entry.letter);
        for (int colons = 0; colons < has_argument; colons++)
            VEC_PUSH(&parser->shorts, ':');
    }
    VEC_PUSH(&parser->entries, entry);
}

/* The first entry with a spelling wins, so what a command has overrides what a group refuses. */
static void add_entries(struct option_parser *parser, char *settings)
{
    if (parser->command->runs_a_program)
        VEC_PUSH(&parser->shorts, '+');
    VEC_PUSH(&parser->shorts, ':');
    const struct option_group *groups = parser->command->groups, *group;
    for (group = groups; group->options; group++)
        for (const struct cli_option *o = group->options; o->parse; o++)
            add_entry(parser, (struct option_entry){o->letter, o->name, o, NULL,
                                                    settings + group->offset + o->offset});
    for (group = groups; group->options; group++)
        for (const struct refused_option *r = group->refused; r && (r->letter || r->name); r++)
            add_entry(parser, (struct option_entry){r->letter, r->name, NULL, r, NULL});
    add_entry(parser, (struct option_entry){.letter = 'h', .name = "help"});
    VEC_PUSH(&parser->shorts, '\0');
    VEC_PUSH(&parser->longs, {0});
}

static const struct option_entry *entry_for(const struct option_parser *parser, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &parser->entries.at[code - FIRST_LONG_CODE];
    VEC_EACH(entry, &parser->entries)
        if (code && entry->letter == code)
            return entry;
    return NULL;
}

struct option_label {
    char text[64];
};

static struct option_label label_of(const struct option_entry *entry, int code)
{
    struct option_label label;
    if (code >= FIRST_LONG_CODE)
        snprintf(label.text, sizeof label.text, "--%s", entry->name);
    else
        snprintf(label.text, sizeof label.text, "-%c", entry->letter);
    return label;
}

static int complain_unknown(const struct option_parser *parser, const char *word)
{
    const char *name = parser->command->name;
    struct tacho_error error;
    if (optopt) {
        error_describe(&error, -EINVAL, "%s has no option -%c", name, optopt);
        error_remedy(&error, "See tacho %s --help.", name);
        return complain(&error, EXIT_USAGE);
    }
    char *typed = text_copy_n(word + 2, strcspn(word + 2, "="));
    struct spelling spelling = {.typed = typed};
    VEC_EACH(entry, &parser->entries)
        if (entry->name && !entry->refused)
            spelling_offer(&spelling, entry->name);
    error_describe(&error, -EINVAL, "%s has no option --%s", name, typed);
    if (spelling.nearest[0])
        error_remedy(&error, "Did you mean --%s?", spelling.nearest);
    else
        error_remedy(&error, "See tacho %s --help.", name);
    free(typed);
    return complain(&error, EXIT_USAGE);
}

/* Returns GO_ON, or the exit status to end with. */
static int take_option(const struct option_parser *parser, int code, const char *word)
{
    bool misused = code == '?' || code == ':';
    const struct option_entry *entry = entry_for(parser, misused ? optopt : code);
    if (!entry)
        return complain_unknown(parser, word);
    struct option_label label = label_of(entry, misused ? optopt : code);
    if (misused && entry->option && entry->option->argument)
        return complain_usage("%s needs a value: %s", label.text, entry->option->argument);
    if (misused)
        return complain_usage("%s takes no value", label.text);

    struct tacho_error error;
    if (entry->refused) {
        error_describe(&error, -EINVAL, "perf's %s is not an option of tacho %s", label.text,
                       parser->command->name);
        error_remedy(&error, "%s", entry->refused->instead ? entry->refused->instead : "");
        return complain(&error, EXIT_USAGE);
    }
    if (!entry->option) {
        help_print_command(parser->command, stdout);
        return 0;
    }
    struct tacho_error cause;
    if (entry->option->parse(entry->option, optarg, entry->field, &cause) == 0)
        return GO_ON;
    error_describe(&error, cause.code, "%s: %s", label.text, cause.message);
    error_remedy(&error, "%s", cause.remedy);
    return complain(&error, EXIT_USAGE);
}

/* getopt wants an optional value joined to its option, but no program is called "0": -z 0. */
static void take_optional_number(const struct option_entry *entry, char **argv)
{
    uint64_t number;
    if (entry && entry->option && entry->option->argument && !optarg && argv[optind] &&
        text_to_u64(argv[optind], &number))
        optarg = argv[optind++];
}

static void take_presets(const struct option_parser *parser)
{
    for (const struct preset *preset = persona()->presets; preset->command; preset++)
        VEC_EACH(entry, &parser->entries)
            if (text_equal(preset->command, parser->command->name) && entry->option &&
                entry->name && text_equal(entry->name, preset->option))
                entry->option->parse(entry->option, preset->value, entry->field, NULL);
}

static int parse_and_run(struct option_parser *parser, void *settings, int argc, char **argv)
{
    int status = GO_ON;
    while (status == GO_ON) {
        int code = getopt_long(argc, argv, parser->shorts.at, parser->longs.at, NULL);
        if (code == -1)
            break;
        take_optional_number(entry_for(parser, code), argv);
        status = take_option(parser, code, argv[optind - 1]);
    }
    VEC_FREE(&parser->entries);
    VEC_FREE(&parser->longs);
    VEC_FREE(&parser->shorts);
    return status == GO_ON ? parser->command->run(settings, argv + optind) : status;
}

int command_main(const struct command *command, int argc, char **argv)
{
    /* The settings, and whatever parsers hang on them, last as long as the process. */
    static VEC(void *) lasting;
    void *settings = command->defaults ? bytes_copy(command->defaults, command->settings_size)
                                       : allocate(1, command->settings_size);
    VEC_PUSH(&lasting, settings);
    struct option_parser parser = {.command = command};
    add_entries(&parser, settings);
    take_presets(&parser);
    return parse_and_run(&parser, settings, argc, argv);
}

int command_continue(const struct command *command, void *settings, char **words)
{
    struct option_parser parser = {.command = command};
    add_entries(&parser, settings);
    int count = 0;
    while (words[count])
        count++;
    optind = 0;
    return parse_and_run(&parser, settings, count, words);
}

int command_nest(const struct command *command, struct text_list *words, char **rest)
{
    for (; *rest; rest++)
        VEC_PUSH(&words->texts, *rest);
    VEC_PUSH(&words->texts, NULL);
    optind = 0;
    int status = command_main(command, (int)words->texts.len - 1, (char **)words->texts.at);
    VEC_FREE(&words->texts);
    return status;
}
