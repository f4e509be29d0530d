#include "cli/stat_output.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "output/stat/perf_lines.h"
#include "output/stat/stat_table.h"
#include "stat/result/json.h"
#include "support/memory.h"

enum { INTERVALS_UNDER_TITLES = 25 };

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
    {0, "summary", NULL, parse_switch, AT(summary), "with -I, end with the totals"},
    {0, "no-csv-summary", NULL, parse_switch, AT(no_csv_summary), NULL},
    {0, "no-big-num", NULL, parse_switch, AT(no_big_num), NULL},
    {0, "perf-text", NULL, parse_switch, AT(perf_text), NULL},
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
    output->perf_text |= output->no_big_num; /* which only a reader of perf's table asks for */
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

/* NULL for the formats that do not go line by line. */
static stat_line_printer *line_printer(const struct stat_output *output)
{
    if (!output->perf_text || output->format != STAT_TABLE)
        return output->separator ? stat_print_csv : output->json_lines ? stat_print_json : NULL;
    return output->separator    ? perf_print_csv
           : output->json_lines ? perf_print_json
                                : perf_print_row;
}

static struct stat_lines begin_lines(struct stat_output *output, uint64_t at_ns)
{
    struct stat_lines lines = {.stream = output_file_begin(&output->file),
                               .print = line_printer(output),
                               .separator = output->separator,
                               .timed = true,
                               .at_ns = at_ns,
                               .no_grouping = output->no_big_num};
    if (output->path && !output->intervals &&
        (lines.print == perf_print_row || lines.print == perf_print_csv))
        perf_print_start(lines.stream);
    return lines;
}

/* A file of tacho's own is a whole document after each interval: the next overwrites its ending. */
static bool write_json_interval(struct stat_output *output, const struct result *interval,
                                uint64_t at_ns)
{
    const char *ending = output->file.draft ? RESULT_UNFINISHED_JSON : "";
    char *text = result_interval_json(interval, at_ns, !output->intervals);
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
    struct stat_lines lines = begin_lines(output, at_ns);
    struct terminal terminal = terminal_of(lines.stream);
    if (lines.print == perf_print_row && output->intervals % INTERVALS_UNDER_TITLES == 0)
        perf_print_titles(lines.stream, interval);
    if (lines.print)
        stat_lines_print_counts(&lines, interval);
    else
        stat_table_print_interval(interval, at_ns, output->verbosity, &terminal);
    return output_file_flush(&output->file);
}

bool stat_output_interval(struct stat_output *output, const struct result *interval, uint64_t at_ns)
{
    if (!(output->format == STAT_JSON ? write_json_interval : print_interval)(output, interval,
                                                                              at_ns))
        output->interval_errno = errno ?: EIO;
    output->intervals++;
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
    if (target->all_processes)
        text_append(&text, "", "every process");
    VEC_EACH(pid, &target->pids.ids)
        text_append(&text, ", ", "process %d", *pid);
    VEC_EACH(tid, &target->tids.ids)
        text_append(&text, ", ", "thread %d", *tid);
    for (char **word = *text ? NULL : target->command; word && *word; word++)
        text_append(&text, " ", "%s", *word);
    return text;
}

static char *describe_as_perf(const struct target_options *target)
{
    char *list = text_copy(""), cpus[256];
    cpus_format(&target->cpus, cpus, sizeof cpus);
    const struct id_list *ids = target->pids.ids.len ? &target->pids : &target->tids;
    VEC_EACH(id, &ids->ids)
        text_append(&list, ",", "%d", *id);
    for (char **word = *list ? NULL : target->command; word && *word; word++)
        text_append(&list, " ", "%s", *word);
    char *text = *cpus ? text_format("'CPU(s) %s'", cpus)
                 : target_is_cpu_wide(target) || target->all_processes ? text_copy("'system wide'")
                 : target->pids.ids.len ? text_format("process id '%s'", list)
                 : target->tids.ids.len ? text_format("thread id '%s'", list)
                                        : text_format("'%s'", list);
    free(list);
    return text;
}

/* Notes go to standard error, unless a script is likely to be parsing the lines from there. */
static void print_notes_beside(const struct stat_output *output, const struct result *result,
                               FILE *stream)
{
    bool is_elsewhere = output->path || (output->log_fd && output->log_fd != STDERR_FILENO);
    if (!is_elsewhere && !isatty(STDERR_FILENO))
        return;
    struct terminal beside = terminal_of(stderr);
    fflush(stream);
    terminal_scope(&beside, &result->notes);
    terminal_notes(&beside, "", &result->notes, output->verbosity);
}

static void print_lines(struct stat_output *output, const struct result *result,
                        const struct target_options *target)
{
    struct stat_lines lines = begin_lines(output, result->elapsed_ns);
    bool has_totals = !output->intervals || output->summary;
    bool has_frame = has_totals && lines.print == perf_print_row;
    lines.is_summary = output->summary;
    lines.timed = output->intervals && !has_frame && !(output->summary && output->no_csv_summary);
    if (has_frame) {
        char *subject = describe_as_perf(target);
        perf_print_heading(lines.stream, result, subject);
        free(subject);
    }
    if (has_totals)
        stat_lines_print_counts(&lines, result);
    stat_lines_print_regions(&lines, result);
    if (has_frame)
        perf_print_times(lines.stream, result);
    print_notes_beside(output, result, lines.stream);
}

void stat_output_result(struct stat_output *output, const struct result *result,
                        const struct target_options *target)
{
    if (output->interval_errno)
        return;
    FILE *stream = output_file_begin(&output->file);
    struct terminal terminal = terminal_of(stream);
    char *subject = describe(target);
    if (line_printer(output))
        print_lines(output, result, target);
    else if (output->format == STAT_JSON && output->intervals)
        result_write_json_after_intervals(result, stream);
    else if (output->format == STAT_JSON)
        result_write_json(result, stream);
    else if (output->intervals && !output->summary)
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
