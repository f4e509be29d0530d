#include "inspect/list.h"
#include "base/text.h"
#include "cli/complain.h"
#include "cli/event_options.h"
#include "cli/reading_options.h"
#include "output/term/table.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

enum list_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };

struct list_settings {
    struct event_options events;
    const char *output;
    enum list_format format;
    bool json, names_only, no_descriptions, perf_text;
};

static enum style style_of(const char *opens)
{
    return text_equal(opens, "yes")           ? STYLE_GREEN
           : text_equal(opens, "unsupported") ? STYLE_DIM
                                              : STYLE_YELLOW;
}

/* A table for each kind keeps the columns narrow. */
static void print_kind(const struct listed *first, const struct listed *end,
                       const struct list_settings *settings, const struct terminal *terminal)
{
    bool metrics = text_equal(first->kind, "metric");
    struct table table = {0};
    table_column(&table, COLUMN_TEXT, first->kind);
    table_column(&table, COLUMN_TEXT, "opens");
    table_column(&table, COLUMN_NAME, "description");
    for (const struct listed *item = first; item < end; item++) {
        table_text(&table, item->name);
        table_cell(&table, style_of(item->opens), "%s", item->opens);
        char *description = text_copy(settings->no_descriptions ? "" : item->description);
        if (item->also[0])
            text_append(&description, " ", "(%s %s)", metrics ? "in" : "also", item->also);
        table_text(&table, description);
        free(description);
    }
    table_print(&table, terminal);
    table_free(&table);
}

static void print_text(const struct listing *listing, const struct list_settings *settings,
                       FILE *stream)
{
    struct terminal terminal = terminal_of(stream);
    const struct listed *items = listing->items.at;
    for (size_t first = 0, end = 0; first < listing->items.len; first = end) {
        while (end < listing->items.len && text_equal(items[end].kind, items[first].kind))
            end++;
        if (first)
            fputc('\n', stream);
        print_kind(&items[first], &items[end], settings, &terminal);
    }
    terminal_notes(&terminal, listing->items.len ? "\n" : "", &listing->notes, VERBOSITY_NORMAL);
}

static bool listing_has_events(const struct listing *listing)
{
    return listing->items.len && !text_equal(listing->items.at[0].kind, "metric");
}

/* perf lists only what the machine has. */
static void print_as_perf(const struct listing *listing, FILE *stream)
{
    static const char *const kinds[][2] = {
        {"hardware", "Hardware event"}, {"cache", "Hardware cache event"},
        {"software", "Software event"}, {"tool", "Tool event"},
        {"pmu", "Kernel PMU event"},    {"tracepoint", "Tracepoint event"},
    };
    VEC_EACH(item, &listing->items) {
        size_t kind = 0;
        while (kind < COUNT_OF(kinds) && !text_equal(kinds[kind][0], item->kind))
            kind++;
        if (kind == COUNT_OF(kinds) || text_equal(item->opens, "unsupported"))
            continue;
        char *names = text_copy(item->name), *others = text_copy(item->also);
        for (char *rest, *other = strtok_r(others, ", ", &rest); other;
             other = strtok_r(NULL, ", ", &rest))
            text_append(&names, " OR ", "%s", other);
        char *safe = printable(names, "");
        fprintf(stream, "  %-50s [%s]\n", safe, kinds[kind][1]);
        free(safe);
        free(others);
        free(names);
    }
}

static void print_csv(const struct listing *listing, FILE *stream)
{
    static const char *const titles[] = {"name", "kind", "opens", "also", "description"};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_column(&table, COLUMN_TEXT, titles[i]);
    VEC_EACH(item, &listing->items) {
        const char *cells[] = {item->name, item->kind, item->opens, item->also, item->description};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            table_text(&table, cells[i]);
    }
    table_print_csv(&table, stream, ",");
    table_free(&table);
}

static void print_json(const struct listing *listing, FILE *stream)
{
    json_t *events = json_array(), *metrics = json_array();
    VEC_EACH(item, &listing->items) {
        json_t *name = json_text(item->name), *also = json_text(item->also),
               *description = json_text(item->description);
        if (text_equal(item->kind, "metric"))
            json_push(metrics, json_pack("{so so so}", "name", name, "groups", also, "description",
                                         description));
        else
            json_push(events, json_pack("{so ss ss? so so}", "name", name, "kind", item->kind,
                                        "opens", item->opens[0] ? item->opens : NULL, "also", also,
                                        "description", description));
    }
    json_file_write(must_have(json_pack("{si so so so}", "schema", 1, "events", events, "metrics",
                                        metrics, "notes", notes_to_json(&listing->notes))),
                    stream);
}

static void print_names(const struct listing *listing, bool with_metrics, FILE *stream)
{
    VEC_EACH(item, &listing->items)
        if (with_metrics || !text_equal(item->kind, "metric")) {
            char *name = printable(item->name, "");
            for (char *blank = name; (blank = strchr(blank, ' '));)
                *blank = '_'; /* which -M takes for the same */
            fprintf(stream, "%s\n", name);
            free(name);
        }
}

static int list(const struct list_settings *settings, char **patterns, struct output_file *file,
                struct tacho_error *error)
{
    enum list_format format = settings->json ? FORMAT_JSON : settings->format;
    struct listing_request request = {
        .patterns = patterns,
        .try_opening = !settings->names_only,
        .fold_tracepoints = format == FORMAT_TEXT && !settings->names_only && !settings->perf_text,
    };
    struct listing listing;
    int code =
        listing_make(&listing, &request, settings->events.machine, settings->events.catalog, error);
    if (code < 0)
        return code;
    FILE *stream = output_file_begin(file);
    if (settings->names_only)
        print_names(&listing, *patterns, stream);
    else if (format == FORMAT_JSON)
        print_json(&listing, stream);
    else if (format == FORMAT_CSV)
        print_csv(&listing, stream);
    else if (settings->perf_text && listing_has_events(&listing))
        print_as_perf(&listing, stream);
    else
        print_text(&listing, settings, stream);
    if (!listing.items.len)
        code = fail_with(error, -ENOENT, "no event or metric matches '%s'", *patterns);
    listing_free(&listing);
    return code;
}

static int run(void *untyped, char **words)
{
    struct list_settings *settings = untyped;
    struct tacho_error error;
    struct output_file file;
    int refusal = open_results(&file, settings->output, false, NULL, 0);
    if (refusal)
        return refusal;
    int code =
        event_options_open(&settings->events, &error) ?: list(settings, words, &file, &error);
    event_options_close(&settings->events);
    return close_results(&file, &(struct notes){0}, VERBOSITY_QUIET, code, &error);
}

static const struct cli_option options[] = {
    {0, "format", "text|json|csv", parse_choice, offsetof(struct list_settings, format),
     "how to print"},
    {'j', "json", NULL, parse_switch, offsetof(struct list_settings, json),
     "the same as --format json"},
    {'o', "output", "FILE", parse_text, offsetof(struct list_settings, output),
     "write here, not to the standard output"},
    {0, "raw-dump", NULL, parse_switch, offsetof(struct list_settings, names_only),
     "print only the names, and open nothing"},
    {0, "no-desc", NULL, parse_switch, offsetof(struct list_settings, no_descriptions),
     "leave the descriptions out"},
    {0, "perf-text", NULL, parse_switch, offsetof(struct list_settings, perf_text), NULL},
    {'d', "desc", NULL, parse_nothing, 0, NULL},
    {0, "deprecated", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct refused_option refused[] = {
    {'v', "long-desc", "Descriptions are whole in --format json, and in tacho explain."},
    {0, "details", "Use tacho explain -e EVENT."},
    {0, "unit", "Use a pattern, such as 'cpu_atom/*'."},
    {0, "cputype", "Use a pattern, such as 'cpu_atom/*'."},
    {0, "debug", NULL},
    {0},
};

static const struct option_group groups[] = {
    {"Options", options, 0, refused},
    {"Events", events_dir_option_table, offsetof(struct list_settings, events), NULL},
    {"Machine", machine_option_table, offsetof(struct list_settings, events), NULL},
    {0},
};

const struct command list_command = {
    .name = "list",
    .summary = "list events and metrics, and which of them this user can open",
    .usage = "[OPTION...] [PATTERN...]",
    .description = "A pattern is a part of a name or description, in any letter case; a glob for "
                   "whole names; or one of the kinds hardware, cache, software, tool, pmu, "
                   "tracepoint and metric.\n"
                   "Events are tried, and marked yes, user-mode (the kernel's share is left out), "
                   "denied or unsupported. For a saved machine, those that need privilege are "
                   "marked.",
    .examples = "tacho list fault\n"
                "Search names and descriptions.\n"
                "tacho list 'sched:*'\n"
                "List the scheduler's tracepoints.",
    .groups = groups,
    .settings_size = sizeof(struct list_settings),
    .run = run,
};
