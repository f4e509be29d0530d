#include "cli/event_options.h"

#include <sys/stat.h>

#include "vendor/folder.h"

#define FIELD(name) offsetof(struct event_options, name)

#define EVENTS_DIR_OPTION                                                                         \
    {                                                                                             \
        0, "events-dir", "DIR", parse_text, FIELD(events_dir),                                    \
            "a folder of Intel's perfmon or perf's pmu-events JSON (default: $TACHO_EVENTS_DIR, " \
            "or tacho/events in a data folder)"                                                   \
    }

const struct cli_option events_dir_option_table[] = {EVENTS_DIR_OPTION, {0}};

const struct cli_option event_option_table[] = {
    {'e', "event", "EVENTS", parse_texts, FIELD(events),
     "events in perf's syntax, such as '{cycles,instructions}:u'; see tacho list"},
    EVENTS_DIR_OPTION,
    {0},
};

const struct cli_option machine_option_table[] = {
    {0, "machine", "DIR", parse_text, FIELD(machine_folder),
     "answer for the machine that tacho doctor --snapshot saved in DIR"},
    {0},
};

int event_options_open(struct event_options *options, struct tacho_error *error)
{
    struct stat status;
    if (options->events_dir && stat(options->events_dir, &status) < 0)
        return fail_system(error, -errno, "cannot use the events folder %s", options->events_dir);
    int code = machine_open(&options->machine, options->machine_folder, error);
    const char *folder = options->events_dir ?: getenv("TACHO_EVENTS_DIR");
    char *found = folder ? NULL : events_folder_find();
    folder = folder ?: found;
    if (code == 0 && folder && folder[0])
        options->catalog = catalog_open(folder, options->machine);
    free(found);
    return code;
}

void event_options_close(struct event_options *options)
{
    catalog_close(options->catalog);
    machine_close(options->machine);
    options->catalog = NULL;
    options->machine = NULL;
}

int event_options_parse_text(const struct event_options *options, const char *text,
                             struct event_list *list, struct tacho_error *error)
{
    return events_parse(list, text, options->machine, catalog_names(options->catalog), error);
}

int event_options_parse(const struct event_options *options, const char *otherwise,
                        struct event_list *list, struct tacho_error *error)
{
    if (!options->events.texts.len)
        return otherwise ? event_options_parse_text(options, otherwise, list, error) : 0;
    VEC_EACH(text, &options->events.texts) {
        int code = event_options_parse_text(options, *text, list, error);
        if (code < 0)
            return code;
    }
    return 0;
}
