/* The options that choose events, and the machine and catalog that give their names a meaning. */
#pragma once

#include "cli/command.h"
#include "event/parse.h"
#include "uprobe/events.h"
#include "vendor/catalog.h"

struct event_filter {
    size_t after; /* which -e */
    const char *text;
};

struct event_options {
    struct text_list events; /* -e */
    VEC(struct event_filter) filters;
    const char *events_dir;     /* --events-dir */
    const char *machine_folder; /* --machine */

    /* Set by event_options_open(). */
    struct machine *machine;
    struct catalog *catalog; /* NULL without an events folder */

    struct uprobe_definitions *probes; /* set by event_options_bind() */
};

/* Their offsets count from an event_options. */
extern const struct cli_option event_option_table[];      /* -e, --filter, --events-dir */
extern const struct cli_option events_dir_option_table[]; /* --events-dir alone */
extern const struct cli_option machine_option_table[];    /* --machine */

/* Reads next to nothing. Close it after the events that were parsed with it are freed. */
int event_options_open(struct event_options *options, struct tacho_error *error);
void event_options_close(struct event_options *options);

/* Appends the events of every -e; if there is none, those of `otherwise`, which may be NULL. */
int event_options_parse(const struct event_options *options, const char *otherwise,
                        struct event_list *list, struct tacho_error *error);

/* After that, and before starting any thread: finds the probes in the target, and checks the
 * filters. Fails with -EINVAL or -ENOENT for the user's mistakes. */
int event_options_bind(struct event_options *options, struct event_list *list,
                       const struct target_options *target, struct tacho_error *error);

/* The exit status after either has failed. */
int event_options_exit_status(const struct tacho_error *error, int otherwise);

/* Appends the events of any text. */
int event_options_parse_text(const struct event_options *options, const char *text,
                             struct event_list *list, struct tacho_error *error);
