#include "cli/event_options.h"

#include <sys/stat.h>

#include "event/tracepoint.h"
#include "perfdata/field_filter.h"
#include "support/exit_status.h"
#include "support/memory.h"
#include "vendor/folder.h"

#define FIELD(name) offsetof(struct event_options, name)

#define EVENTS_DIR_OPTION                                                                         \
    {                                                                                             \
        0, "events-dir", "DIR", parse_text, FIELD(events_dir),                                    \
            "a folder of Intel's perfmon or perf's pmu-events JSON (default: $TACHO_EVENTS_DIR, " \
            "or tacho/events in a data folder)"                                                   \
    }

static int parse_filter(const struct cli_option *option UNUSED, const char *text, void *field,
                        struct tacho_error *error)
{
    struct event_options *options = field;
    if (!options->events.texts.len)
        return fail_with(error, -EINVAL, "a filter comes after the -e of its tracepoints");
    VEC_PUSH(&options->filters, {options->events.texts.len - 1, text});
    return 0;
}

const struct cli_option events_dir_option_table[] = {EVENTS_DIR_OPTION, {0}};

const struct cli_option event_option_table[] = {
    {'e', "event", "EVENTS", parse_texts, FIELD(events),
     "events in perf's syntax, such as '{cycles,instructions}:u'; see tacho list"},
    {0, "filter", "CONDITION", parse_filter, 0,
     "of the tracepoints or probes in the -e before it, only those hits whose fields pass, as in "
     "'count > 4096'"},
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
    uprobe_definitions_close(options->probes);
    options->probes = NULL;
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

/* To the events from `first` on. */
static int add_filter(struct event_list *list, size_t first, const char *text,
                      struct tacho_error *error)
{
    bool is_used = false;
    for (struct event *event = list->events.at + first; event < list->events.at + list->events.len;
         event++) {
        if (!event->tracepoint && !event->probe)
            continue;
        const char *earlier = event->encodings->filter;
        event->encodings->filter =
            earlier ? must_have(arena_format(&list->arena, "(%s) && (%s)", earlier, text)) : text;
        is_used = true;
    }
    return is_used
               ? 0
               : fail_with(error, -EINVAL,
                           "--filter is for tracepoints and probes, and the -e before it has none");
}

int event_options_parse(const struct event_options *options, const char *otherwise,
                        struct event_list *list, struct tacho_error *error)
{
    if (!options->events.texts.len)
        return otherwise ? event_options_parse_text(options, otherwise, list, error) : 0;
    VEC_EACH(text, &options->events.texts) {
        size_t first = list->events.len;
        int code = event_options_parse_text(options, *text, list, error);
        VEC_EACH(filter, &options->filters)
            if (code == 0 && text == &options->events.texts.at[filter->after])
                code = add_filter(list, first, filter->text, error);
        if (code < 0)
            return code;
    }
    return 0;
}

static int check_filter(struct event *event, struct arena *arena, struct machine *machine,
                        struct tacho_error *error)
{
    char *format, *spelled;
    int code = tracepoint_format(machine, event->tracepoint, &format, error);
    if (code < 0)
        return code;
    struct trace_layout layout = trace_layout_parse(cursor_over(format, strlen(format)));
    code = field_filter_for_kernel(&spelled, event->encodings->filter, event->name, &layout, error);
    if (code == 0) {
        event->encodings->filter = must_have(arena_format(arena, "%s", spelled));
        free(spelled);
    }
    trace_layout_free(&layout);
    free(format);
    return code;
}

int event_options_bind(struct event_options *options, struct event_list *list,
                       const struct target_options *target, struct tacho_error *error)
{
    int code = probe_events_define(&options->probes, list, target, options->machine, error);
    VEC_EACH(event, &list->events)
        if (code == 0 && event->tracepoint && event->encodings->filter &&
            !event->encodings->lookup_failure)
            code = check_filter(event, &list->arena, options->machine, error);
    return code;
}

int event_options_exit_status(const struct tacho_error *error, int otherwise)
{
    return error->code == PROBED_COMMAND_NOT_FOUND           ? EXIT_NOT_FOUND
           : error->code == PROBED_COMMAND_CANNOT_RUN        ? EXIT_CANNOT_RUN
           : error->code == -EACCES || error->code == -ESRCH ? EXIT_TACHO_FAILED
                                                             : otherwise;
}
