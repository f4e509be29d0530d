#include "profile/diff.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/complain.h"
#include "cli/reading_options.h"
#include "output/profile/diff_table.h"
#include "output/profile/html.h"
#include "output/profile/report_data.h"
#include "perfdata/input.h"
#include "profile/core_types.h"
#include "profile/matching.h"

enum diff_format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML, FORMAT_UNSET };

struct diff_settings {
    const char *output, *separator, *event;
    enum diff_format format;
    struct diff_place place;
    struct view_options view;
    struct reading_options reading;
};

#define AT(member) offsetof(struct diff_settings, member)

static const struct cli_option options[] = {
    {'e', "event", "NAME", parse_text, AT(event),
     "compare this event (default: the first that both have)"},
    {0, "format", "table|json|csv|html", parse_choice, AT(format),
     "how to write it (default: table, or by the ending of -o)"},
    {'o', "output", "FILE", parse_text, AT(output), "write here, not to the standard output"},
    {0, "no-children", NULL, parse_switch, AT(view.hide_total), "show self alone"},
    {0, "percent-limit", "PERCENT", parse_percent, AT(view.percent_limit),
     "leave out smaller changes (default: 40 rows on a terminal)"},
    {'t', "field-separator", "SEP", parse_separator, AT(separator),
     "CSV, with this between fields"},
    {'x', NULL, "SEP", parse_separator, AT(separator), NULL},
    {'q', "quiet", NULL, parse_quiet, AT(view.verbosity),
     "leave out headings, and notes unless they say that a number is incomplete"},
    {'v', "verbose", NULL, parse_verbose, AT(view.verbosity),
     "add notes on how the numbers came about"},
    {'C', NULL, "NAME,...", parse_names, AT(reading.replay.filter.comms),
     "--comms, as in perf diff"},
    {0, "stdio", NULL, parse_nothing, 0, NULL},
    {0},
};

#define ONE_MEASURE \
    "tacho shows the change in each function's share; --format csv gives the counts."

static const struct refused_option refused[] = {
    {'c', "compute", ONE_MEASURE},
    {'F', "formula", ONE_MEASURE},
    {'p', "period", ONE_MEASURE},
    {'b', "baseline-only", ONE_MEASURE},
    {0, "order", "The largest change comes first."},
    {'s', "sort", "A diff goes by function; narrow it with --comms or --dsos."},
    {'m', "modules", "Modules are always named."},
    {0, "cycles-hist", NULL},
    {0, "stream", NULL},
    {0},
};

static enum diff_format choose_format(const struct diff_settings *settings)
{
    static const char *const endings[FORMAT_UNSET] = {".txt", ".json", ".csv", ".html"};
    if (settings->format != FORMAT_UNSET)
        return settings->format;
    return settings->separator
               ? FORMAT_CSV
               : (enum diff_format)format_by_ending(settings->output, endings, FORMAT_UNSET);
}

static int choose_event(const struct diff_settings *settings, const struct profile *profile,
                        uint32_t *event, struct tacho_error *error)
{
    if (settings->event)
        return profile_find_event(profile, settings->event, event, error);
    *event = diff_common_event(profile);
    if (*event != PROFILE_NONE)
        return 0;
    error_describe(error, -ENODATA, "no event has samples in both %s and %s",
                   profile->recordings.at[DIFF_BEFORE].path,
                   profile->recordings.at[DIFF_AFTER].path);
    error_remedy(error, "`tacho report --stats FILE` lists the events of each. For folded stacks, "
                        "name the event with -e.");
    return -ENODATA;
}

#define FLAT_NOTE                                                                            \
    "%s is compared without inlined functions: on the other side, the file is gone, is now " \
    "another build, or has no debug information."

static void note_evening(struct profile *profile, const struct interner *flat_paths,
                         bool without_stacks, bool without_unsampled)
{
    for (uint32_t i = 0; i < flat_paths->items.len; i++)
        notes_add_on(&profile->notes, NOTE_CAVEAT, "without-inlines", interned_text(flat_paths, i),
                     FLAT_NOTE, basename(interned_text(flat_paths, i)));
    if (without_stacks)
        notes_add(&profile->notes, NOTE_CAVEAT, "without-callers",
                  "Only one of the recordings has call stacks, so both are "
                  "compared without callers.");
    if (without_unsampled)
        notes_add(&profile->notes, NOTE_CAVEAT, "without-unsampled",
                  "Both are compared without the " UNSAMPLED_NAME
                  " time, which only one can show.");
}

static bool has_uneven_coverage(const struct profile *profile)
{
    bool has_unsampled = false;
    VEC_EACH(event, &profile->events)
        has_unsampled |= event->stand_ins > 0;
    return has_unsampled && (profile->recordings.at[DIFF_BEFORE].hides_unsampled ||
                             profile->recordings.at[DIFF_AFTER].hides_unsampled);
}

static int check_filters(const struct filter *filter, const struct profile *profile,
                         const struct interner *flat_paths, struct tacho_error *error)
{
    VEC_EACH(recording, &profile->recordings) {
        if (!recording->is_filtered_out)
            continue;
        error_describe(error, -ENODATA, "no sample of %s passes the filters", recording->path);
        char *hidden = flat_paths->items.len
                           ? text_format(FLAT_NOTE, basename(interned_text(flat_paths, 0)))
                           : profile_explain_hidden_inlines(profile);
        if (hidden && filter_looks_at_symbols(filter))
            error_remedy(error, "%s", hidden);
        free(hidden);
        return -ENODATA;
    }
    return 0;
}

/* Frames that only one side can show would pass for changes, so both are read again without. */
static int load_alike(const struct diff_settings *settings, const char *const *paths,
                      struct profile *profile, struct tacho_error *error)
{
    struct load_options load = {
        .replay = settings->reading.replay,
        .profile.naming = reading_options_naming(&settings->reading),
        .profile.timeline = settings->format == FORMAT_HTML,
        .profile.waits = wait_reading_for_event(settings->event),
        .profile.core_types_apart = settings->event && names_a_core_type(settings->event),
        .profile.compares = true,
    };
    int status = load_with_progress(profile, paths, DIFF_SIDES, load, error);
    if (status < 0)
        return status;
    match_events(profile, settings->event);
    uint32_t event;
    struct tacho_error told_later;
    bool without_stacks = choose_event(settings, profile, &event, &told_later) == 0 &&
                          has_uneven_stacks(&profile->events.at[event]);
    struct interner flat_paths = {0};
    find_uneven_binaries(profile, &flat_paths);
    load.profile.omits_unsampled = has_uneven_coverage(profile);
    bool is_uneven = without_stacks || load.profile.omits_unsampled || flat_paths.items.len;
    if (is_uneven && input_can_be_read_again(paths[DIFF_BEFORE]) &&
        input_can_be_read_again(paths[DIFF_AFTER])) {
        load.profile.naming.flat_paths = &flat_paths;
        load.profile.depth = without_stacks ? DEPTH_SAMPLED_FRAMES : DEPTH_STACKS;
        profile_free(profile);
        status = load_with_progress(profile, paths, DIFF_SIDES, load, error);
        match_events(profile, settings->event);
        note_evening(profile, &flat_paths, without_stacks, load.profile.omits_unsampled);
    } else if (is_uneven) {
        notes_add(&profile->notes, NOTE_CAVEAT, "uneven-sides",
                  "Only one side has %s, which will pass for changes. Give files in place of "
                  "pipes, and both are read alike.",
                  without_stacks         ? "call stacks"
                  : flat_paths.items.len ? "inlined functions"
                                         : UNSAMPLED_NAME " time");
    }
    if (!status)
        status = check_filters(&load.replay.filter, profile, &flat_paths, error);
    interner_free(&flat_paths);
    return status;
}

static void write_format(struct diff_settings *settings, const struct diff *diff, FILE *stream)
{
    struct terminal out = terminal_of(stream);
    if (settings->place.index && settings->format == FORMAT_TABLE)
        fputc('\n', stream);
    if (!settings->place.index)
        limit_rows(&settings->view, &out);
    if (settings->format == FORMAT_HTML)
        html_write_diff(stream, diff);
    else if (settings->format == FORMAT_JSON)
        diff_write_json(stream, diff, settings->place, &settings->view);
    else if (settings->format == FORMAT_CSV)
        diff_write_csv(stream, diff, settings->place, &settings->view, settings->separator ?: ",");
    else
        diff_print(diff, &settings->view, &out);
}

static int write_diff(struct diff_settings *settings, struct profile *profile,
                      struct output_file *file, struct tacho_error *error)
{
    uint32_t event;
    int status = choose_event(settings, profile, &event, error);
    if (status < 0)
        return status;
    if (!settings->event)
        profile_note_other_events(profile, event);
    match_functions(profile);
    struct diff diff;
    diff_build(&diff, profile, event);
    for (enum diff_side side = DIFF_BEFORE; side < DIFF_SIDES; side++)
        if (!diff.whole[side].samples)
            status = fail_with(error, -ENODATA, "%s has no samples of %s",
                               profile->recordings.at[side].path, profile->events.at[event].name);
    if (!status)
        write_format(settings, &diff, output_file_begin(file));
    diff_free(&diff);
    return status;
}

/* With several diffs, each note says which it is about. */
static void gather_notes(struct notes *all, const struct notes *notes, const char *path)
{
    VEC_EACH(note, &notes->list) {
        char *subject = text_format("%s %s", note->subject, path ?: "");
        if (path)
            notes_add_on(all, note->weight, note->key, subject, "With %s: %s", path, note->text);
        else
            notes_add_copy(all, note);
        free(subject);
    }
}

static int run_diff(void *data, char **words)
{
    struct diff_settings *settings = data;
    const char *usual[DIFF_SIDES] = {words[0] ?: DEFAULT_RECORDING ".old", DEFAULT_RECORDING};
    size_t count = 0;
    while (words[count])
        count++;
    const char *const *paths = count < DIFF_SIDES ? usual : (const char *const *)words;
    count = MAX(count, DIFF_SIDES);
    settings->format = choose_format(settings);
    if (count > DIFF_SIDES && settings->format == FORMAT_HTML)
        return complain_usage("a page compares two recordings, not more");
    if (count > DIFF_SIDES && (text_equal(*paths, "-") ||
                               (access(*paths, F_OK) == 0 && !input_can_be_read_again(*paths))))
        return complain_usage("the first of several recordings must be a file, not a pipe");
    settings->view.whole_names = settings->reading.full_names;
    if (settings->separator && settings->format != FORMAT_CSV)
        return complain_usage("a field separator goes only with CSV");
    if (settings->format == FORMAT_HTML &&
        (settings->view.hide_total || settings->view.percent_limit >= 0))
        return complain_usage("%s does not apply to this format",
                              settings->view.hide_total ? "--no-children" : "--percent-limit");
    struct tacho_error error;
    if (reading_options_check(&settings->reading, &error) < 0)
        return complain(&error, EXIT_USAGE);
    struct output_file file;
    int refusal =
        open_results(&file, settings->output, settings->format == FORMAT_HTML, paths, count);
    if (refusal)
        return refusal;

    struct notes notes = {0};
    int status = 0;
    for (size_t later = 1; !status && later < count; later++) {
        struct profile profile;
        settings->place = (struct diff_place){later - 1, count - 1};
        status = load_alike(settings, (const char *[]){*paths, paths[later]}, &profile, &error)
                     ?: write_diff(settings, &profile, &file, &error);
        gather_notes(&notes, &profile.notes, count > DIFF_SIDES ? paths[later] : NULL);
        profile_free(&profile);
    }
    status = close_results(&file, &notes, settings->view.verbosity, status, &error);
    notes_free(&notes);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "compare recordings, function by function",
    .usage = "[OPTION...] [BEFORE [AFTER...]]",
    .description =
        "Shows how each function's share of the events changed, the largest change first, and "
        "marks the changes that sampling noise would explain. Functions are matched by name, so "
        "the two programs may have different file names.\n"
        "The recordings are perf.data.old and perf.data unless you name others. "
        "Of more than two, each is compared with the first.",
    .examples = "tacho diff\nCompare the last recording with the one before it.\n"
                "tacho diff old.data new.data -o diff.html\nWrite a flame graph in red and blue.",
    .groups =
        (const struct option_group[]){
            {"Options", options, 0, refused},
            READING_OPTION_GROUPS(AT(reading)),
            {0},
        },
    .settings_size = sizeof(struct diff_settings),
    .defaults =
        &(const struct diff_settings){.format = FORMAT_UNSET, .view.percent_limit = LIMIT_UNSET},
    .run = run_diff,
};
