/* The options that choose events, and the machine and catalog that give their names a meaning. */
#pragma once

#include "cli/command.h"
#include "event/parse.h"
#include "vendor/catalog.h"

struct event_options {
    struct text_list events;    /* -e */
    const char *events_dir;     /* --events-dir */
    const char *machine_folder; /* --machine */

    /* Set by event_options_open(). */
    struct machine *machine;
    struct catalog *catalog; /* NULL without an events folder */
};

/* Their offsets count from an event_options. */
extern const struct cli_option event_option_table[];      /* -e, --events-dir */
extern const struct cli_option events_dir_option_table[]; /* --events-dir alone */
extern const struct cli_option machine_option_table[];    /* --machine */

/* Reads next to nothing. Close it after the events that were parsed with it are freed. */
int event_options_open(struct event_options *options, struct tacho_error *error);
void event_options_close(struct event_options *options);

/* Appends the events of every -e; if there is none, those of `otherwise`, which may be NULL. */
int event_options_parse(const struct event_options *options, const char *otherwise,
                        struct event_list *list, struct tacho_error *error);

/* Appends the events of any text. */
int event_options_parse_text(const struct event_options *options, const char *text,
                             struct event_list *list, struct tacho_error *error);
