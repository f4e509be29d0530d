#include "cli/counting_options.h"

#include "base/text.h"
#include "support/memory.h"
#include "support/shell_words.h"

static int parse_function(const struct cli_option *option, const char *text, void *field,
                          struct tacho_error *error)
{
    const struct text_list *functions = field;
    VEC_EACH(known, &functions->texts)
        if (text_equal(*known, text))
            return 0;
    return parse_texts(option, text, field, error);
}

const struct cli_option function_option_table[] = {
    {0, "function", "NAME", parse_function, offsetof(struct counting_options, functions),
     "count each call of a function, as a region; LIBRARY:NAME says where it is; may be repeated"},
    {0},
};

static void add_words(char **line, const char *option, const char *word)
{
    char *quoted = shell_quote(word);
    text_append(line, " ", "%s%s", option, quoted);
    free(quoted);
}

/* For the command that top-down suggests. */
static char *record_target(const struct event_options *events, const struct target_options *target)
{
    char *line = text_copy(""), cpus[256];
    cpus_format(&target->cpus, cpus, sizeof cpus);
    if (events->events_dir)
        add_words(&line, "--events-dir ", events->events_dir);
    if (target->cgroups)
        add_words(&line, "-G ", target->cgroups);
    if (target_is_cpu_wide(target))
        add_words(&line, *cpus ? "-C " : "", *cpus ? cpus : "-a");
    VEC_EACH(pid, &target->pids.ids)
        text_append(&line, " ", "-p %d", *pid);
    VEC_EACH(tid, &target->tids.ids)
        text_append(&line, " ", "-t %d", *tid);
    for (char **word = target->command; word && *word; word++)
        add_words(&line, word == target->command ? "-- " : "", *word);
    return line;
}

static int add_metric_events(struct counting_options *options, const struct run_options *run,
                             struct tacho_error *error)
{
    char *counted = text_copy("");
    VEC_EACH(event, &options->list.events)
        text_append(&counted, ",", "%s", event->text);
    options->record_target = record_target(&options->events, &run->target);
    struct metric_context context = {options->events.machine, options->events.catalog,
                                     *counted ? counted : NULL, target_is_cpu_wide(&run->target),
                                     options->record_target};
    int result = metrics_plan(&options->formulas, &options->metrics, &context, error);
    free(counted);
    if (result == 0 && *metrics_events(options->formulas))
        result = event_options_parse_text(&options->events, metrics_events(options->formulas),
                                          &options->list, error);
    if (result == 0)
        metrics_bond(options->formulas, &options->list);
    return result;
}

int counting_options_open(struct counting_options *options, const char *otherwise, const char *more,
                          const struct run_options *run, struct tacho_error *error)
{
    if (metrics_asked_for(&options->metrics))
        otherwise = NULL;
    int result = event_options_open(&options->events, error);
    if (result == 0)
        result = event_options_parse(&options->events, otherwise, &options->list, error);
    if (result == 0 && more)
        result = event_options_parse_text(&options->events, more, &options->list, error);
    VEC_EACH(event, &options->list.events)
        if (result == 0 && event->flags & EVENT_NO_INHERIT)
            result = fail_with(error, -EINVAL,
                               "%s: no-inherit is for sampling; -i does the same for every event",
                               event->text);
    result = result ?: add_metric_events(options, run, error);
    return result ?: event_options_bind(&options->events, &options->list, &run->target, error);
}

int counting_failure_status(const struct tacho_error *error)
{
    bool mistyped = error->code == -EINVAL || error->code == -ENOENT || error->code == -E2BIG;
    return event_options_exit_status(error, mistyped ? EXIT_USAGE : EXIT_TACHO_FAILED);
}

struct measure_options counting_options_for(const struct counting_options *options,
                                            const struct run_options *run)
{
    return (struct measure_options){.run = run,
                                    .machine = options->events.machine,
                                    .events = &options->list,
                                    .functions = options->functions.texts.at,
                                    .function_count = options->functions.texts.len};
}

void counting_options_close(struct counting_options *options)
{
    metrics_free(options->formulas);
    free(options->record_target);
    event_list_free(&options->list);
    event_options_close(&options->events);
}
