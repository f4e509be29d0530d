#include "stat/measure/thread_rows.h"

#include <string.h>

#include "base/file.h"
#include "event/open.h"
#include "run/target/exit_counts.h"
#include "run/target/side_ring.h"
#include "run/target/task_log.h"
#include "stat/measure/regions.h"
#include "stat/measure/thread_set.h"
#include "support/memory.h"

enum { RINGS_OF_A_CPU = 256 * 1024 }; /* bytes; half of what any user may lock */

/* A thread that still runs, and the first, get no such word from the kernel. So threads also get
 * counters of their own, as soon as tacho hears of them, where intervals need those or they take
 * nothing from the hardware. */
struct thread_row {
    struct counter_set *own;
    struct tacho_reading *by_own;  /* or NULL */
    struct tacho_reading *earlier; /* by those that made way for regions; or NULL */
    struct tacho_reading *at_exit; /* summed over CPUs */
    bool *told;                    /* by each teller */
    size_t told_count;
};

/* A counter with its ring. The kernel keeps the writers of one counter apart, but no more. */
struct teller {
    struct side_ring ring;
    struct counter_role role;
    uint64_t head;
};

struct thread_rows {
    struct event_opener opener; /* first, so that it leads back here */
    struct event_opener *next_opener;
    struct thread_sets sets;
    const struct run *run;
    const struct counter_set *totals;
    size_t cpus;
    VEC(struct teller) tellers;
    int uninherited;
    struct task_log *log;
    VEC(struct thread_row) list; /* in the order of the log */
    bool gate_open;
    bool were_held; /* so their own counters have missed nothing */
};

/* A group is taken apart as its thread ends, so each member must tell its own count. */
static int open_event(struct event_opener *opener, struct perf_event_attr *attr,
                      const struct event_site *site, int group_fd)
{
    struct event_opener *next = ((struct thread_rows *)opener)->next_opener;
    struct perf_event_attr telling = *attr;
    telling.inherit_stat = true;
    if (group_fd >= 0)
        telling.read_format &= ~(uint64_t)PERF_FORMAT_GROUP;
    return next ? next->open(next, &telling, site, group_fd)
                : event_site_syscall(site, &telling, group_fd);
}

bool thread_rows_are_wanted(const struct measure_options *options)
{
    const struct target_options *target = &options->run->target;
    return options->per_thread && !target_is_attached(target) && !target_is_cpu_wide(target);
}

bool thread_rows_hold_threads(const struct measure_options *options)
{
    return thread_rows_are_wanted(options) && !options->run->target.no_inherit &&
           !kernel_tells_exit_counts();
}

struct thread_rows *thread_rows_new(const struct measure_options *options, unsigned pass,
                                    struct run_sites *sites)
{
    struct thread_rows *rows = NEW(struct thread_rows);
    *rows = (struct thread_rows){.opener = {open_event},
                                 .next_opener = sites->list.at[0].gated.opener,
                                 .sets = {.options = options, .pass = pass},
                                 .cpus = sites->list.len,
                                 .uninherited = -1};
    /* Pinned, they would oust the functions' counters. */
    rows->sets.tried = thread_rows_hold_threads(options) && options->function_count;
    VEC_EACH(site, &sites->list)
        site->gated.opener = &rows->opener;
    return rows;
}

static size_t width(const struct thread_rows *rows)
{
    return rows->sets.options->events->events.len;
}

/* Each CPU's counter is enabled for all of a thread's time, and runs for its share of that. */
static void add_cpu(struct tacho_reading *sum, const struct tacho_reading *part)
{
    sum->raw += part->raw;
    sum->running_ns += part->running_ns;
    sum->enabled_ns = MAX(sum->enabled_ns, part->enabled_ns);
    sum->flags |= part->flags;
}

/* They are switched a moment apart, which must not pass for multiplexing. */
static void settle(const struct thread_rows *rows, struct tacho_reading *sums)
{
    for (size_t i = 0; i < width(rows); i++) {
        struct tacho_reading *sum = &sums[i];
        const struct counter_info *event = counter_set_info(rows->totals, i);
        if (event->kind != EVENT_HARDWARE ||
            sum->running_ns >= sum->enabled_ns - sum->enabled_ns / 100)
            sum->enabled_ns = sum->running_ns;
        reading_settle(sum);
        if (event->failure)
            *sum = (struct tacho_reading){.status = event_failure_status(event->failure->code)};
    }
}

static void read_own(const struct thread_rows *rows, const struct thread_row *row)
{
    if (!row->own)
        return;
    counter_set_read(row->own, row->by_own);
    for (size_t i = 0; row->earlier && i < width(rows); i++)
        reading_add(&row->by_own[i], &row->earlier[i]);
}

/* Following. */

static void gate_moved(void *context, bool open)
{
    struct thread_rows *rows = context;
    rows->gate_open = open;
    VEC_EACH(row, &rows->list)
        if (row->own)
            counter_set_switch(row->own, open);
}

static void add_rows(struct thread_rows *rows)
{
    const struct measure_options *options = rows->sets.options;
    bool wants_own = options->interval_ns || !events_use_hardware(options->events) ||
                     thread_rows_hold_threads(options);
    for (const struct task *task; (task = task_log_at(rows->log, rows->list.len));) {
        bool is_held = !rows->list.len;
        struct thread_row row = {.at_exit = allocate(width(rows), sizeof *row.at_exit),
                                 .told = allocate(rows->tellers.len, sizeof *row.told)};
        if (!task->ended && wants_own)
            row.own = thread_set_open(&rows->sets, task->tid, is_held && rows->gate_open);
        if (row.own)
            row.by_own = allocate(width(rows), sizeof *row.by_own);
        if (row.own && !is_held)
            counter_set_switch(row.own, rows->gate_open);
        VEC_PUSH(&rows->list, row);
    }
}

static void take_exit(struct thread_rows *rows, size_t counter, pid_t tid,
                      const struct tacho_reading *part)
{
    /* Ids are used again, and a thread that calls exec takes over the first one's. */
    struct thread_row *oldest = NULL;
    for (size_t at = task_log_find(rows->log, tid);
         at && at != NO_TASK && !rows->list.at[at].told[counter];
         at = task_log_at(rows->log, at)->earlier)
        oldest = &rows->list.at[at];
    if (!oldest)
        return;
    add_cpu(&oldest->at_exit[rows->tellers.at[counter].role.event], part);
    oldest->told[counter] = true;
    oldest->told_count++;
}

static void take_exits(struct thread_rows *rows, struct teller *teller)
{
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        uint64_t count, enabled_ns, running_ns;
        uint64_t leaders_count; /* in a group's format, where `count` is that of its members */
    } record;
    while (side_ring_take(&teller->ring, teller->head, &record, sizeof record))
        if (record.header.type == PERF_RECORD_READ)
            take_exit(rows, (size_t)(teller - rows->tellers.at), record.tid,
                      &(struct tacho_reading){.raw = teller->role.leads ? record.leaders_count
                                                                        : record.count,
                                              .enabled_ns = record.enabled_ns,
                                              .running_ns = record.running_ns,
                                              .flags = teller->role.flags});
}

static void close_own(void *context, size_t index)
{
    struct thread_rows *rows = context;
    struct thread_row *row = index < rows->list.len ? &rows->list.at[index] : NULL;
    if (!row || !row->own)
        return;
    read_own(rows, row);
    counter_set_close(row->own);
    row->own = NULL;
}

void thread_rows_make_way(struct thread_rows *rows)
{
    if (!rows || !rows->sets.pinned || !regions_may_come_first(rows->sets.options))
        return;
    rows->sets.pinned = false;
    for (size_t i = 0; i < rows->list.len; i++) {
        struct thread_row *row = &rows->list.at[i];
        struct counter_set *humbler =
            row->own ? thread_set_open(&rows->sets, task_log_at(rows->log, i)->tid, false) : NULL;
        if (!humbler)
            continue;
        counter_set_switch(row->own, false);
        counter_set_switch(humbler, rows->gate_open);
        close_own(rows, i);
        row->earlier = bytes_copy(row->by_own, width(rows) * sizeof *row->earlier);
        row->own = humbler;
    }
}

/* Only those ends are taken that were there before the log was read, and so are of threads in it.
 */
static bool serve(void *context)
{
    struct thread_rows *rows = context;
    VEC_EACH(teller, &rows->tellers)
        teller->head = side_ring_head(&teller->ring);
    task_log_update(rows->log, close_own, rows);
    add_rows(rows);
    VEC_EACH(teller, &rows->tellers)
        take_exits(rows, teller);
    return true;
}

void thread_rows_catch_up(struct thread_rows *rows)
{
    serve(rows);
}

static void serve_held_thread(void *context)
{
    struct thread_rows *rows = context;
    rows->were_held = true;
    serve(rows);
}

static int add_tellers(struct thread_rows *rows, const struct bank *bank)
{
    size_t size = RINGS_OF_A_CPU;
    while (size * bank->counters.len > RINGS_OF_A_CPU)
        size /= 2;
    VEC_EACH(counter, &bank->counters) {
        struct teller teller = {.role = counter->role};
        if (teller.role.event == NOT_IN_SET ||
            encoding_is_cpu_wide(
                rows->sets.options->events->events.at[teller.role.event].encodings))
            continue;
        int result = side_ring_map(&teller.ring, counter->fd, size, SIDE_RING_WAITS);
        if (result < 0)
            return result;
        VEC_PUSH(&rows->tellers, teller);
    }
    return 0;
}

/* Threads with like counters trade them at a context switch, and then trade their counts back by
 * position. The first thread's are in another order, so it gets one more that makes them unlike. */
static int set_first_thread_apart(struct thread_rows *rows)
{
    rows->uninherited = event_site_set_apart(run_command_pid(rows->run));
    return MIN(rows->uninherited, 0);
}

int thread_rows_follow(struct thread_rows *rows, struct run *run, const struct counter_set *totals,
                       struct tacho_error *error)
{
    rows->run = run;
    rows->totals = totals;
    int result = task_log_open(&rows->log, run, serve, rows);
    if (result == 0)
        result = set_first_thread_apart(rows);
    for (size_t cpu = 0; result == 0 && cpu < rows->cpus; cpu++)
        result = add_tellers(rows, counter_set_bank(totals, cpu));
    if (result < 0) {
        error_describe_system(error, result, "cannot count by thread");
        if (result == -ENOBUFS)
            error_remedy(error, "Raise `ulimit -l` or kernel.perf_event_mlock_kb.");
        return result;
    }
    run_on_switch(run, gate_moved, rows);
    run_on_new_thread(run, serve_held_thread, rows);
    add_rows(rows);
    return 0;
}

void thread_rows_free(struct thread_rows *rows)
{
    if (!rows)
        return;
    VEC_EACH(row, &rows->list) {
        counter_set_close(row->own);
        free(row->by_own);
        free(row->earlier);
        free(row->at_exit);
        free(row->told);
    }
    VEC_FREE(&rows->list);
    VEC_EACH(teller, &rows->tellers)
        side_ring_unmap(&teller->ring);
    VEC_FREE(&rows->tellers);
    close_fd(&rows->uninherited);
    task_log_close(rows->log);
    free(rows);
}

/* Reporting. */

static bool has_told_all(const struct thread_rows *rows, const struct thread_row *row)
{
    return row != rows->list.at && row->told_count == rows->tellers.len;
}

static bool is_better(const struct tacho_reading *own, const struct tacho_reading *inherited)
{
    return own->status == TACHO_COUNTED && inherited->status != TACHO_COUNTED;
}

/* Totals that yielded to the threads' own counters are the sum of those, if every thread has had
 * them from its start. */
static void make_up_totals(const struct thread_rows *rows, struct tacho_reading *totals)
{
    bool is_whole = (rows->were_held || rows->list.len == 1) && !run_gate_moved_unseen(rows->run);
    VEC_EACH(row, &rows->list) {
        is_whole &= row->by_own != NULL;
        read_own(rows, row);
    }
    for (size_t i = 0; is_whole && i < width(rows); i++) {
        struct tacho_reading sum = {0};
        VEC_EACH(row, &rows->list)
            reading_add(&sum, &row->by_own[i]);
        if (totals[i].status != TACHO_COUNTED && sum.running_ns > totals[i].running_ns)
            totals[i] = sum;
    }
}

int thread_rows_read_totals(const struct thread_rows *rows, struct tacho_reading *readings)
{
    struct tacho_reading *part = allocate(width(rows), sizeof *part);
    memset(readings, 0, width(rows) * sizeof *readings);
    int result = 0;
    for (size_t cpu = 0; cpu < rows->cpus; cpu++) {
        result = counter_set_read_site(rows->totals, cpu, part) ?: result;
        for (size_t i = 0; i < width(rows); i++)
            add_cpu(&readings[i], &part[i]);
    }
    free(part);
    settle(rows, readings);
    if (thread_rows_hold_threads(rows->sets.options) && !rows->sets.options->interval_ns)
        make_up_totals(rows, readings);
    return result;
}

static void read_row(const struct thread_rows *rows, const struct thread_row *row,
                     struct tacho_reading *readings)
{
    bool whole = has_told_all(rows, row);
    if (whole)
        memcpy(readings, row->at_exit, width(rows) * sizeof *readings);
    settle(rows, readings);
    read_own(rows, row);
    for (size_t i = 0; row->by_own && i < width(rows); i++)
        if (!whole || is_better(&row->by_own[i], &readings[i]))
            readings[i] = row->by_own[i];
}

/* Those whose counts are not all known: they have not ended, and were not counted from the start.
 */
static size_t count_open_rows(const struct thread_rows *rows, size_t *last)
{
    size_t count = 0;
    for (size_t i = rows->list.at[0].by_own ? 1 : 0; i < rows->list.len; i++)
        if (!has_told_all(rows, &rows->list.at[i]) &&
            !(rows->were_held && rows->list.at[i].by_own)) {
            count++;
            *last = i;
        }
    return count;
}

/* What the totals have beyond all rows but `heir`, which may be one more, goes to that one. */
static void give_rest(const struct thread_rows *rows, struct tacho_reading *table, size_t heir)
{
    size_t events = width(rows);
    struct tacho_reading *totals = allocate(events, sizeof *totals);
    thread_rows_read_totals(rows, totals);
    for (size_t i = 0; i < events; i++) {
        struct tacho_reading others = {0}, *given = &table[heir * events + i];
        for (size_t row = 0; row < rows->list.len; row++)
            if (row != heir)
                reading_add(&others, &table[row * events + i]);
        bool is_whole = rows->were_held && heir == 0 && rows->list.at[0].by_own;
        if (is_whole ? totals[i].status == TACHO_COUNTED : !is_better(given, &totals[i]))
            *given = tacho_reading_between(&others, &totals[i]);
    }
    free(totals);
}

/* Counters of their own do not follow a prctl call that went straight to the kernel. */
static void drop_own(struct thread_rows *rows)
{
    for (size_t i = 0; i < rows->list.len; i++) {
        close_own(rows, i);
        free(rows->list.at[i].by_own);
        rows->list.at[i].by_own = NULL;
    }
}

void thread_rows_visit(struct thread_rows *rows, struct notes *notes,
                       void (*visit)(void *context, size_t index, const char *label,
                                     const struct tacho_reading *readings),
                       void *context)
{
    if (notes && run_gate_moved_unseen(rows->run))
        drop_own(rows);
    size_t count = rows->list.len, events = width(rows), heir = 0;
    struct tacho_reading *table = allocate((count + 1) * events, sizeof *table);
    for (size_t i = 0; i < count; i++)
        read_row(rows, &rows->list.at[i], &table[i * events]);
    size_t open = notes ? count_open_rows(rows, &heir) : 0;
    if (notes)
        give_rest(rows, table, open > 1 ? count : heir);
    for (size_t i = 0; i < count; i++) {
        const struct task *task = task_log_at(rows->log, i);
        char *label = text_format("%s-%d", task->name, task->tid);
        visit(context, i, label, &table[i * events]);
        free(label);
    }
    if (open > 1) {
        visit(context, count, "other", &table[count * events]);
        notes_add(
            notes, NOTE_INCOMPLETE, "running-threads",
            "The row \"other\" has what the kernel could not tell apart among %zu threads%s.", open,
            kernel_tells_exit_counts()
                ? ", as some were still running at the end. Have the command wait for them"
                : ". On this kernel that takes ptrace, and --prctl=all if the program calls prctl");
    }
    if (notes && (open > 1 || rows->sets.options->interval_ns))
        thread_sets_explain(&rows->sets, notes);
    free(table);
}
