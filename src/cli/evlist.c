#include "output/profile/evlist.h"

#include "cli/complain.h"
#include "cli/reading_options.h"
#include "perfdata/reader.h"

struct evlist_settings {
    const char *input;
    struct evlist_options shown;
    struct reader_options reading;
};

static int run_evlist(void *data, char **words)
{
    struct evlist_settings *s = data;
    if (words[0] && (words[1] || s->input))
        return complain_usage("evlist reads one recording at a time");
    if (s->shown.groups && (s->shown.attrs || s->shown.rates || s->shown.trace_fields))
        return complain_usage("-g cannot go with -v, -F or --trace-fields");
    struct record_source *source;
    struct tacho_error error;
    int status = reader_open(&source, words[0] ?: s->input ?: default_input(), &s->reading, &error);
    /* A pipe names its events among its records, and so does a file that has lost its end. */
    struct timed_record record;
    if (status == 0 && (source->is_pipe || !source->header.features[FEATURE_EVENT_DESC].size))
        while ((status = source->next(source, &record, &error)) > 0)
            continue;
    if (status == 0)
        evlist_write(stdout, &source->header, &s->shown);
    source->close(source);
    return status < 0 ? complain(&error, EXIT_BAD_INPUT) : 0;
}

#define AT(member) offsetof(struct evlist_settings, member)

static const struct cli_option options[] = {
    {'i', "input", "FILE", parse_only_text, AT(input),
     "the recording, or - for the standard input (default: perf.data)"},
    {'F', "freq", NULL, parse_switch, AT(shown.rates), "add each one's frequency or period"},
    {'v', "verbose", NULL, parse_switch, AT(shown.attrs), "add all of each one's attributes"},
    {0, "trace-fields", NULL, parse_switch, AT(shown.trace_fields),
     "add the fields of each tracepoint"},
    {'g', "group", NULL, parse_switch, AT(shown.groups), "show each group on one line, in braces"},
    {'f', "force", NULL, parse_switch, AT(reading.force),
     "pass over damage in a recording's header"},
    {0},
};

const struct command evlist_command = {
    .name = "evlist",
    .summary = "list the events of a recording",
    .usage = "[OPTION...] [FILE]",
    .description = "Prints one event a line, in the layout of perf evlist.",
    .examples = "tacho evlist -F\nSee what perf.data sampled, and how often.",
    .groups = (const struct option_group[]){{"Options", options, 0, NULL}, {0}},
    .settings_size = sizeof(struct evlist_settings),
    .run = run_evlist,
};
