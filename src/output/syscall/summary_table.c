#include "output/syscall/summary_table.h"

#include <inttypes.h>

#include "output/profile/data_rows.h"
#include "output/term/table.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/numbers.h"
#include "support/printable.h"

enum { SUMMARY_SCHEMA = 1 };
enum { TIME_TOTAL, TIME_MIN, TIME_MEDIAN, TIME_P99, TIME_MAX, TIME_COUNT };

static const char *const time_titles[TIME_COUNT] = {"Total", "Min", "Median", "99%", "Max"};
static const char *const time_keys[TIME_COUNT] = {"total_ns", "min_ns", "median_ns", "p99_ns",
                                                  "max_ns"};

struct row_times {
    uint64_t ns[TIME_COUNT];
};

static struct row_times times_of(const struct syscall_totals *row)
{
    return (struct row_times){{row->total_ns, row->min_ns, syscall_percentile_ns(row, 50),
                               syscall_percentile_ns(row, 99), row->max_ns}};
}

static char *errors_text(const struct syscall_totals *row)
{
    struct map_slot *errors = syscall_errors(row);
    char *text = text_copy("");
    for (size_t i = 0; i < row->by_error.len; i++)
        text_append(&text, ", ", "%" PRIu64 " %s", errors[i].value,
                    error_name((int32_t)errors[i].key).name);
    free(errors);
    return text;
}

/* A call of which only the return was seen took at least what was seen of it. */
static void add_time_cell(struct table *table, const struct syscall_totals *row, size_t time,
                          uint64_t timed_ns)
{
    uint64_t least_ns = time == TIME_TOTAL ? timed_ns + row->untimed_ns
                        : time == TIME_MAX ? row->untimed_max_ns
                                           : 0;
    if (least_ns > timed_ns)
        table_cell(table, STYLE_YELLOW, ">%s", format_duration((double)least_ns).text);
    else if (row->timed)
        table_text(table, format_duration((double)timed_ns).text);
    else
        table_cell(table, STYLE_YELLOW, "unknown");
}

static void print_account(const struct syscall_account *account, const char *subject,
                          const struct terminal *terminal)
{
    uint64_t ns = account->total_ns + account->untimed_ns;
    terminal_print(terminal, STYLE_BOLD, "\n%s: %s, %s, %s%s\n", subject,
                   format_counted(account->calls, "system call", "system calls").text,
                   format_counted(account->errors, "error", "errors").text,
                   account->untimed_ns ? "over " : "",
                   account->calls && !ns ? "time unknown" : format_duration((double)ns).text);
    struct table table = {.indent = 2};
    table_column(&table, COLUMN_TEXT, "Call");
    table_column(&table, COLUMN_NUMBER, "Calls");
    for (size_t i = 0; i < TIME_COUNT; i++)
        table_column(&table, COLUMN_NUMBER, time_titles[i]);
    table_column(&table, COLUMN_TEXT, "Errors");
    VEC_EACH(row, &account->rows) {
        struct row_times times = times_of(row);
        table_text(&table, row->name);
        table_text(&table, format_count(row->calls).text);
        for (size_t i = 0; i < TIME_COUNT; i++)
            add_time_cell(&table, row, i, times.ns[i]);
        char *errors = errors_text(row);
        table_text(&table, errors);
        free(errors);
    }
    if (account->rows.len) {
        fputc('\n', terminal->stream);
        table_print(&table, terminal);
    }
    table_free(&table);
}

void syscall_summary_print(const struct syscall_summary *summary, const struct terminal *terminal)
{
    if (summary->threads.len != 1)
        print_account(&summary->whole, "All threads", terminal);
    VEC_EACH(account, &summary->threads) {
        char *safe = printable(account->thread.comm, "");
        char *subject = text_format("%s/%d", safe, (int)account->thread.tid);
        print_account(account, subject, terminal);
        free(subject);
        free(safe);
    }
}

static json_t *thread_json(const struct named_thread *thread)
{
    json_t *object = json_object();
    json_put(object, "pid", json_integer((int)thread->pid));
    json_put(object, "tid", json_integer((int)thread->tid));
    json_put(object, "comm", json_text(thread->comm));
    return object;
}

static json_t *put_row(json_t *object, const struct syscall_totals *row)
{
    struct row_times times = times_of(row);
    json_put(object, "name", json_string(row->name));
    json_put(object, "calls", json_count(row->calls));
    json_put(object, "errors", json_count(row->errors));
    json_put(object, "timed_calls", json_count(row->timed));
    for (size_t i = 0; i < TIME_COUNT; i++)
        json_put(object, time_keys[i], row->timed ? json_count(times.ns[i]) : json_null());
    json_put(object, "untimed_ns", json_count(row->untimed_ns));
    return object;
}

static json_t *rows_json(const struct syscall_account *account)
{
    json_t *rows = json_array();
    VEC_EACH(row, &account->rows) {
        json_t *object = put_row(json_object(), row), *counts = json_object();
        struct map_slot *errors = syscall_errors(row);
        for (size_t i = 0; i < row->by_error.len; i++)
            json_put(counts, error_name((int32_t)errors[i].key).name, json_count(errors[i].value));
        free(errors);
        json_put(object, "errnos", counts);
        json_push(rows, object);
    }
    return rows;
}

void syscall_summary_write_json(FILE *stream, const struct syscall_summary *summary, uint64_t lost,
                                const struct notes *notes)
{
    json_t *document = json_object();
    json_put(document, "schema", json_integer(SUMMARY_SCHEMA));
    json_put(document, "notes", notes_to_json(notes));
    json_put(document, "lost", json_count(lost));
    json_put(document, "syscalls", rows_json(&summary->whole));
    if (summary->per_thread) {
        json_t *threads = json_array();
        VEC_EACH(account, &summary->threads) {
            json_t *object = thread_json(&account->thread);
            json_put(object, "syscalls", rows_json(account));
            json_push(threads, object);
        }
        json_put(document, "threads", threads);
    }
    json_file_write(document, stream);
}

static json_t *csv_row(const struct syscall_summary *summary, const struct named_thread *thread,
                       const struct syscall_totals *row)
{
    json_t *object = put_row(summary->per_thread ? thread_json(thread) : json_object(), row);
    char *errors = errors_text(row);
    json_put(object, "errnos", json_string(errors));
    free(errors);
    return object;
}

void syscall_summary_write_csv(FILE *stream, const struct syscall_summary *summary)
{
    struct data_rows rows = csv_rows_start(
        stream, ",",
        csv_row(summary, &(struct named_thread){.comm = ""}, &(struct syscall_totals){.name = ""}));
    const struct syscall_account *accounts =
        summary->per_thread ? summary->threads.at : &summary->whole;
    for (size_t i = 0; i < (summary->per_thread ? summary->threads.len : 1); i++)
        VEC_EACH(row, &accounts[i].rows)
            data_rows_add(&rows, csv_row(summary, &accounts[i].thread, row));
}
