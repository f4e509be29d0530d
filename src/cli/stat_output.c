#include "cli/stat_output.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "output/stat/stat_lines.h"
#include "output/stat/stat_table.h"
#include "stat/result/json.h"
#include "support/memory.h"

#define AT(member) offsetof(struct stat_output, member)

const struct cli_option stat_output_option_table[] = {
    {0, "format", "table|json|csv", parse_choice, AT(format),
     "a table, one JSON document, or the lines of -x,"},
    {'x', "field-separator", "SEP", parse_separator, AT(separator),
     "one event a line, in perf's fields"},
    {'j', "json-output", NULL, parse_switch, AT(json_lines), "one event a line, in perf's JSON"},
    {'o', "output", "FILE", parse_text, AT(path),
     "write here, and not to standard error; %r, %h and %p are the rank, host and process id"},
    {0, "append", NULL, parse_switch, AT(append), "add to the end of that file"},
    {0, "log-fd", "N", parse_count, AT(log_fd), "write to this descriptor"},
    {'v', "verbose", NULL, parse_verbose, AT(verbosity),
     "add notes on how the numbers came about, and all of top-down's nodes and events"},
    {0},
};

int stat_output_check(struct stat_output *output, struct tacho_error *error)
{
    if ((output->format == STAT_JSON) + output->json_lines +
            (output->separator || output->format == STAT_CSV) >
        1)
        return fail_with(error, -EINVAL, "choose one of -x, -j and --format json");
    if (output->path && output->log_fd)
        return fail_with(error, -EINVAL, "choose one of -o and --log-fd");
    if (output->format == STAT_CSV && !output->separator)
        output->separator = ",";
    return 0;
}

int stat_output_open(struct stat_output *output, const struct rank *rank, const char *baseline,
                     char *const *command, struct tacho_error *error)
{
    if (!output->path) {
        int fd = output->log_fd ? (int)MIN(output->log_fd, INT_MAX) : STDERR_FILENO;
        return output_file_on(&output->file, fd, error);
    }
    char *path = must_have(rank_expand_path(rank, output->path));
    int result = output_spares_input(path, baseline, error);
    if (result == 0 && !output->append)
        result = output_spares_command(path, command, error);
    if (result == 0)
        result = output_file_open(&output->file, path, output->append, error);
    free(path);
    return result;
}

static bool is_line_by_line(const struct stat_output *output)
{
    return output->separator || output->json_lines;
}

/* A file of tacho's own is a whole document after each interval: the next overwrites its ending. */
static bool write_json_interval(struct stat_output *output, const struct result *interval,
                                uint64_t at_ns)
{
    const char *ending = output->file.draft ? RESULT_UNFINISHED_JSON : "";
    char *text = result_interval_json(interval, at_ns, !output->had_intervals);
    text_append(&text, "", "%s", ending);
    int fd = fileno(output_file_begin(&output->file));
    bool written = write_fully(fd, text, strlen(text)) == 0 && output_file_flush(&output->file) &&
                   (!*ending || lseek(fd, -(off_t)strlen(ending), SEEK_CUR) >= 0);
    free(text);
    return written;
}

static bool print_interval(struct stat_output *output, const struct result *interval,
                           uint64_t at_ns)
{
    FILE *stream = output_file_begin(&output->file);
    struct terminal terminal = terminal_of(stream);
    if (is_line_by_line(output))
        stat_lines_print_counts(&(struct stat_lines){stream, output->separator, true, at_ns},
                                interval);
    else
        stat_table_print_interval(interval, at_ns, output->verbosity, &terminal);
    return output_file_flush(&output->file);
}

bool stat_output_interval(struct stat_output *output, const struct result *interval, uint64_t at_ns)
{
    if (!(output->format == STAT_JSON ? write_json_interval : print_interval)(output, interval,
                                                                              at_ns))
        output->interval_errno = errno ?: EIO;
    output->had_intervals = true;
    return !output->interval_errno;
}

static char *describe(const struct target_options *target)
{
    char *text = text_copy(""), cpus[256];
    cpus_format(&target->cpus, cpus, sizeof cpus);
    if (target->cgroups)
        text_append(&text, "", "cgroup %s", target->cgroups);
    if (target_is_cpu_wide(target))
        text_append(&text, " on ", "%s%s", *cpus ? "CPU " : "every CPU", cpus);
    VEC_EACH(pid, &target->pids.ids)
        text_append(&text, ", ", "process %d", *pid);
    VEC_EACH(tid, &target->tids.ids)
        text_append(&text, ", ", "thread %d", *tid);
    for (char **word = *text ? NULL : target->command; word && *word; word++)
        text_append(&text, " ", "%s", *word);
    return text;
}

/* Notes go to standard error, unless a script is likely to be parsing the lines from there. */
static void print_lines(struct stat_output *output, const struct result *result, FILE *stream)
{
    struct stat_lines lines = {stream, output->separator, output->had_intervals,
                               result->elapsed_ns};
    if (!output->had_intervals)
        stat_lines_print_counts(&lines, result);
    stat_lines_print_regions(&lines, result);
    if (output->path || output->log_fd || isatty(STDERR_FILENO)) {
        struct terminal beside = terminal_of(stderr);
        fflush(stream);
        terminal_scope(&beside, &result->notes);
        terminal_notes(&beside, "", &result->notes, output->verbosity);
    }
}

void stat_output_result(struct stat_output *output, const struct result *result,
                        const struct target_options *target)
{
    if (output->interval_errno)
        return;
    FILE *stream = output_file_begin(&output->file);
    struct terminal terminal = terminal_of(stream);
    char *subject = describe(target);
    if (is_line_by_line(output))
        print_lines(output, result, stream);
    else if (output->format == STAT_JSON && output->had_intervals)
        result_write_json_after_intervals(result, stream);
    else if (output->format == STAT_JSON)
        result_write_json(result, stream);
    else if (output->had_intervals)
        stat_table_print_ending(result, output->verbosity, &terminal);
    else
        stat_table_print(result, subject, output->verbosity, &terminal);
    free(subject);
}

int stat_output_close(struct stat_output *output, struct tacho_error *error)
{
    if (!output->interval_errno)
        return output_file_close(&output->file, error);
    int result =
        fail_system(error, -output->interval_errno, "cannot write to %s", output->file.name);
    output_file_abandon(&output->file);
    output_file_close(&output->file, NULL);
    return result;
}
