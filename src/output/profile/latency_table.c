#include "output/profile/latency_table.h"

#include <inttypes.h>

#include "base/clock.h"
#include "output/profile/data_rows.h"
#include "output/profile/report_data.h"
#include "replay/time_of_day.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/printable.h"

static size_t longest_count(const struct thread_latency *thread)
{
    return MIN(thread->count, LONGEST_DELAYS);
}

static void duration_cell(struct table *table, uint64_t ns)
{
    table_text(table, format_duration((double)ns).text);
}

/* Either can be given to --time. */
static void start_cell(struct table *table, const struct latencies *latencies, struct delay delay)
{
    if (latencies->is_dated)
        table_text(table, format_date(delay.start + latencies->day_offset, 6).text);
    else
        table_cell(table, STYLE_PLAIN, "%" PRIu64 ".%06" PRIu64, (uint64_t)(delay.start / NS_PER_S),
                   (uint64_t)(delay.start % NS_PER_S / NS_PER_US));
}

static void add_thread_columns(struct table *table)
{
    table_column(table, COLUMN_NUMBER, "TID");
    table_column(table, COLUMN_NAME, "Thread");
}

static void thread_cells(struct table *table, const struct thread_latency *thread)
{
    table_cell(table, STYLE_PLAIN, "%" PRIu32, thread->tid);
    table_text(table, thread->comm);
}

static void print_threads(const struct latencies *latencies, size_t count,
                          const struct terminal *terminal)
{
    static const char *const titles[] = {"Delays", "Total", "Average", "Longest"};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_column(&table, COLUMN_NUMBER, titles[i]);
    add_thread_columns(&table);
    table_column(&table, COLUMN_TEXT, "Longest began");
    for (size_t i = 0; i < count; i++) {
        const struct thread_latency *thread = &latencies->threads.at[i];
        table_text(&table, format_count(thread->count).text);
        duration_cell(&table, thread->total_ns);
        duration_cell(&table, thread->total_ns / thread->count);
        duration_cell(&table, thread->longest->length);
        thread_cells(&table, thread);
        start_cell(&table, latencies, *thread->longest);
    }
    table_print(&table, terminal);
    table_free(&table);
}

/* Only the threads that come first can have one of them. */
static void print_longest(const struct latencies *latencies, const struct terminal *terminal)
{
    const struct thread_latency *threads = latencies->threads.at;
    size_t taken[LONGEST_DELAYS] = {0}, count = MIN(latencies->threads.len, LONGEST_DELAYS);
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, "Delay");
    table_column(&table, COLUMN_NUMBER, "CPU");
    add_thread_columns(&table);
    table_column(&table, COLUMN_TEXT, "Began");
    for (size_t row = 0; row < LONGEST_DELAYS; row++) {
        const struct delay *best = NULL;
        size_t owner = 0;
        for (size_t i = 0; i < count; i++) {
            const struct delay *next = threads[i].longest + taken[i];
            if (taken[i] < longest_count(&threads[i]) && (!best || next->length > best->length)) {
                best = next;
                owner = i;
            }
        }
        if (!best)
            break;
        taken[owner]++;
        duration_cell(&table, best->length);
        table_text(&table, best->cpu == NO_ID ? "" : format_plain(best->cpu, 0).text);
        thread_cells(&table, &threads[owner]);
        start_cell(&table, latencies, *best);
    }
    terminal_print(terminal, STYLE_BOLD, "\nThe longest delays\n");
    table_print(&table, terminal);
    table_free(&table);
}

void latencies_print(const struct latencies *latencies, const struct notes *notes,
                     const struct view_options *options, const struct terminal *terminal)
{
    uint64_t delays = 0, total_ns = 0;
    VEC_EACH(thread, &latencies->threads) {
        delays += thread->count;
        total_ns += thread->total_ns;
    }
    terminal_print(terminal, STYLE_BOLD, "%s waited for a CPU %s, for %s in all\n",
                   format_counted(latencies->threads.len, "thread", "threads").text,
                   format_counted(delays, "time", "times").text,
                   format_duration((double)total_ns).text);
    terminal_scope(terminal, notes);
    if (!delays)
        return;
    size_t shown = MIN(latencies->threads.len, options->row_limit ?: SIZE_MAX);
    fputc('\n', terminal->stream);
    print_threads(latencies, shown, terminal);
    if (shown < latencies->threads.len)
        terminal_print(terminal, STYLE_DIM, "… and %s more; -o FILE has all.\n",
                       format_count(latencies->threads.len - shown).text);
    print_longest(latencies, terminal);
}

static json_t *json_id(uint32_t id)
{
    return id == NO_ID ? json_null() : json_count(id);
}

static json_t *json_start_date(const struct latencies *latencies, struct delay delay)
{
    return latencies->is_dated
               ? json_string(format_date(delay.start + latencies->day_offset, 6).text)
               : json_null();
}

static json_t *thread_json(const struct latencies *latencies, const struct thread_latency *thread)
{
    json_t *object = json_object();
    json_put(object, "comm", json_text(thread->comm ?: ""));
    json_put(object, "pid", json_id(thread->pid));
    json_put(object, "tid", json_id(thread->tid));
    json_put(object, "delays", json_count(thread->count));
    json_put(object, "total_ns", json_count(thread->total_ns));
    json_put(object, "mean_ns", json_count(thread->total_ns / MAX(thread->count, 1)));
    json_put(object, "max_ns", json_count(thread->longest->length));
    json_put(object, "max_start_ns", json_count(thread->longest->start));
    json_put(object, "max_start", json_start_date(latencies, *thread->longest));
    return object;
}

static json_t *longest_json(const struct latencies *latencies, const struct thread_latency *thread)
{
    json_t *array = json_array();
    for (size_t i = 0; i < longest_count(thread); i++) {
        json_t *object = json_object();
        json_put(object, "ns", json_count(thread->longest[i].length));
        json_put(object, "cpu", json_id(thread->longest[i].cpu));
        json_put(object, "start_ns", json_count(thread->longest[i].start));
        json_put(object, "start", json_start_date(latencies, thread->longest[i]));
        json_push(array, object);
    }
    return array;
}

void latencies_write(FILE *stream, const struct latencies *latencies, const struct notes *notes,
                     const char *separator)
{
    struct data_rows rows =
        separator
            ? csv_rows_start(stream, separator, thread_json(latencies, &(struct thread_latency){0}))
            : json_rows_start(stream, report_document(notes), "threads");
    VEC_EACH(thread, &latencies->threads) {
        json_t *object = thread_json(latencies, thread);
        if (!separator)
            json_put(object, "longest", longest_json(latencies, thread));
        data_rows_add(&rows, object);
    }
    if (!separator)
        json_rows_end(&rows);
}
