#include "cli/window_options.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/complain.h"
#include "perfdata/rotation.h"
#include "perfdata/snapshots.h"
#include "support/numbers.h"

#define SHORTEST_WINDOW_NS (10 * NS_PER_MS) /* the files' names tell no more apart */
#define DEFAULT_LAST_NS (30 * NS_PER_S)

enum { DEFAULT_KEPT_SIZE = 64 << 20 };

struct unit_suffix {
    const char *name;
    double value;
};

/* As in perf, case is all that tells minutes from megabytes. */
static const struct unit_suffix time_units[] = {
    {"ns", 1},   {"us", 1e3},   {"µs", 1e3},   {"ms", 1e6},    {"s", 1e9},
    {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {0}};
static const struct unit_suffix size_units[] = {
    {"B", 1},        {"K", 1 << 10},  {"k", 1 << 10},  {"M", 1 << 20},  {"G", 1 << 30},
    {"KB", 1 << 10}, {"kB", 1 << 10}, {"MB", 1 << 20}, {"GB", 1 << 30}, {0}};

static bool take_quantity(const char *text, const struct unit_suffix *units, uint64_t *quantity)
{
    char *end;
    double number = strtod(text, &end);
    for (; isdigit((unsigned char)*text) && units->name; units++) {
        double value = number * units->value + 0.5;
        if (text_equal(end + strspn(end, " "), units->name) && value >= 1 && value < 0x1p60) {
            *quantity = (uint64_t)value;
            return true;
        }
    }
    return false;
}

int parse_span(const struct cli_option *option UNUSED, const char *text, void *field,
               struct tacho_error *error)
{
    if (!take_quantity(text, time_units, field) || *(uint64_t *)field < SHORTEST_WINDOW_NS)
        return fail_with(error, -EINVAL, "'%s' is not a time of 10ms or more, such as 30s or 5m",
                         text);
    return 0;
}

int parse_size(const struct cli_option *option UNUSED, const char *text, void *field,
               struct tacho_error *error)
{
    if (!take_quantity(text, size_units, field))
        return fail_with(error, -EINVAL, "'%s' is not a size, such as 500K, 100M or 2G", text);
    return 0;
}

static int parse_switching(const struct cli_option *option, const char *text, void *field,
                           struct tacho_error *error)
{
    struct window_options *options = field;
    char *copy = text_copy(text ?: "signal"), *rest = copy;
    int result = 0;
    options->rotates = true;
    for (char *word; result == 0 && (word = strsep(&rest, ","));) {
        word = text_trim(word);
        if (take_quantity(word, time_units, &options->every_ns))
            result = parse_span(option, word, &options->every_ns, error);
        else if (strcasecmp(word, "signal") != 0 &&
                 !take_quantity(word, size_units, &options->size))
            result = fail_with(
                error, -EINVAL,
                "'%s' is not signal, a size such as 100M, or a time such as 30s or 5m", word);
    }
    free(copy);
    return result;
}

/* A region's name may have a > in it. */
static int parse_trigger(const struct cli_option *option UNUSED, const char *text, void *field,
                         struct tacho_error *error)
{
    struct window_options *options = field;
    char *copy = text_copy(text), *sign = strrchr(copy, '>');
    uint64_t bound_ns = 0;
    if (sign)
        *sign = '\0';
    bool is_good =
        sign && *text_trim(copy) && take_quantity(text_trim(sign + 1), time_units, &bound_ns);
    if (is_good)
        VEC_PUSH(&options->triggers, {text_copy(text_trim(copy)), bound_ns});
    free(copy);
    if (is_good)
        return 0;
    error_describe(error, -EINVAL, "'%s' is not a region and a time", text);
    error_remedy(error, "Write it in quotes, which keep the > from the shell: 'request>100ms'.");
    return -EINVAL;
}

#define AT(member) offsetof(struct window_options, member)

const struct cli_option window_option_table[] = {
    {0, "last", "TIME", parse_span, AT(last_ns),
     "keep only the last 30s or 5m, in memory; write it to FILE.TIMESTAMP at SIGUSR2, at snapshot "
     "on --control, at tacho_snapshot(), and at the end"},
    {0, "trigger", "REGION>TIME", parse_trigger, 0,
     "also when a call of this region takes longer, as in 'request>100ms'"},
    {0, "overwrite", NULL, parse_switch, AT(overwrites),
     "like --last 30s, but the end goes to FILE itself, and no sample is written twice"},
    {0, "switch-output", "[WHEN]", parse_switching, 0,
     "go on in a new file at SIGUSR2, and at each size or time given: =100M, =15s, =signal,1h"},
    {0, "switch-max-files", "N", parse_count, AT(max_files), "keep only the run's N newest files"},
    {0, "max-size", "SIZE", parse_size, AT(max_size),
     "end the run when a file has this size; with --last, the most memory for samples (64M)"},
    {0, "tail-synthesize", NULL, parse_nothing, 0, NULL},
    {0},
};

const char *window_options_finish(struct window_options *options, bool launches_command)
{
    options->ends_at_path = options->overwrites && !options->rotates && !options->last_ns;
    if (options->overwrites || (options->triggers.len && !options->rotates))
        options->last_ns = options->last_ns ?: DEFAULT_LAST_NS;
    if (options->max_files && !has_windows(options))
        return "--switch-max-files needs --switch-output or --last";
    if (options->size && options->last_ns)
        return "with --last or --overwrite, no file grows to a size: bound it with --max-size";
    if (options->triggers.len && !launches_command)
        return "--trigger needs regions, which tacho sees only in a command that it starts";
    VEC_EACH(trigger, &options->triggers)
        if (options->last_ns && trigger->bound_ns >= options->last_ns)
            return "a call so slow that it fires --trigger would not fit in the snapshot: raise "
                   "--last";
    return NULL;
}

static void tell_window(void *context, const struct finished_window *window)
{
    struct window_log *log = context;
    log->files++;
    log->samples += window->samples;
    log->bytes += window->bytes;
    if (log->on_window)
        log->on_window(log->context, window);
    if (log->verbosity == VERBOSITY_QUIET)
        return;
    char *text =
        text_format("%s (%s) to %s%s%s.", format_counted(window->samples, "sample", "samples").text,
                    format_bytes((double)window->bytes).text, window->path,
                    window->cause ? ", as " : "", window->cause ?: "");
    struct terminal terminal = terminal_of(stderr);
    terminal_paragraph(&terminal, STYLE_BOLD, "tacho: wrote ", text);
    free(text);
}

static void tell_failure(void *context, const struct tacho_error *error, uint64_t samples_lost)
{
    struct window_log *log = context;
    struct tacho_error told = *error;
    error_remedy(&told, "%s not written. %s",
                 format_counted(samples_lost, "sample was", "samples were").text, error->remedy);
    log->failures++;
    complain(&told, 0);
}

struct record_sink *window_sink_new(const struct window_options *options, const char *path,
                                    int compression_level, struct window_log *log)
{
    struct series_options files = {path,
                                   compression_level,
                                   options->max_files,
                                   options->ends_at_path,
                                   tell_window,
                                   tell_failure,
                                   log};
    struct snapshot_options kept = {options->last_ns, options->max_size ?: DEFAULT_KEPT_SIZE,
                                    .is_disjoint = options->rotates || options->overwrites};
    return options->last_ns ? snapshots_new(&kept, &files) : rotation_new(&files);
}
