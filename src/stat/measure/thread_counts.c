#include "stat/measure/thread_counts.h"

#include "base/clock.h"
#include "count/set.h"
#include "run/target/threads.h"
#include "stat/measure/call_sums.h"
#include "support/memory.h"

/* A thread's state at one stop. The last reading is the wall time. */
struct moment {
    struct tacho_reading *readings;
    uint64_t stops, gate_moves;
};

struct counted_call {
    struct moment entry;
    bool gate_was_open, by_uprobe;
    uint64_t *nested; /* what the calls inside it have counted */
};

struct counted_thread {
    struct thread_counts *counts;
    pid_t tid;
    char *label;
    struct counter_set *set; /* while the thread lives, once it is needed */
    struct moment now;
    VEC(struct counted_call) open;
    struct call_sums *functions;
};

struct thread_counts {
    struct probe_observer observer; /* first, so that it leads back here */
    struct thread_counts_options options;
    size_t width; /* the events, and the wall time */
    bool gate_open;
    uint64_t gate_moves;
    VEC(struct counted_thread *) threads;
    bool has_uncounted_threads;
    struct tacho_error failure;
    bool out_of_breakpoints;
};

static void gate_moved(struct probe_observer *observer, bool open)
{
    struct thread_counts *counts = (struct thread_counts *)observer;
    counts->gate_moves += open != counts->gate_open;
    counts->gate_open = open;
    VEC_EACH(thread, &counts->threads)
        if ((*thread)->set)
            counter_set_switch((*thread)->set, open);
}

/* Threads. */

static void read_counters(struct counted_thread *thread)
{
    if (thread->set)
        counter_set_read(thread->set, thread->now.readings);
    uint64_t now = clock_now_ns();
    thread->now.readings[thread->counts->width - 1] = (struct tacho_reading){
        .value = now, .raw = now, .enabled_ns = now, .running_ns = now, .status = TACHO_COUNTED};
    thread->now.gate_moves = thread->counts->gate_moves;
}

static void read_label(struct counted_thread *thread)
{
    if (thread->label && thread_process(thread->tid) < 0)
        return; /* it has gone, and keeps the name that it had */
    free(thread->label);
    thread->label = thread_label(thread->tid);
}

static void start_counting(struct counted_thread *thread)
{
    struct thread_counts *counts = thread->counts;
    struct event_site site = {.tid = thread->tid, .cpu = -1, .cgroup_fd = -1};
    struct counter_set_options options = {
        .sites = &site, .site_count = 1, .pass = counts->options.pass};
    int result = counter_set_open(&thread->set, counts->options.events, counts->options.machine,
                                  &options, &counts->failure);
    counts->has_uncounted_threads |= result < 0 && result != -ESRCH;
    for (size_t i = 0; result == 0 && i < counter_set_size(thread->set); i++) {
        const struct tacho_error *failure = counter_set_info(thread->set, i)->failure;
        counts->out_of_breakpoints |= failure && failure->code == -ENOSPC;
    }
    if (result == 0)
        counter_set_switch(thread->set, counts->gate_open);
    thread->now.readings = allocate(counts->width, sizeof *thread->now.readings);
    thread->functions = call_sums_new(counts->options.function_count, counts->width);
    VEC_PUSH(&counts->threads, thread);
    read_label(thread);
    read_counters(thread);
}

static struct counted_thread *thread_begins(struct probe_observer *observer, pid_t tid)
{
    struct thread_counts *counts = (struct thread_counts *)observer;
    struct counted_thread *thread = NEW(struct counted_thread);
    *thread = (struct counted_thread){.counts = counts, .tid = tid};
    if (counts->options.whole_threads)
        start_counting(thread);
    return thread;
}

static void thread_ends(struct counted_thread *thread)
{
    if (!thread->functions) {
        free(thread);
        return;
    }
    read_counters(thread);
    read_label(thread);
    counter_set_close(thread->set);
    thread->set = NULL;
    VEC_FREE(&thread->open);
}

static void thread_stopped(struct counted_thread *thread)
{
    if (!thread->functions)
        return;
    read_counters(thread);
    thread->now.stops++;
}

/* Calls. */

static void enter(struct counted_thread *thread, bool by_uprobe)
{
    size_t width = thread->counts->width;
    struct counted_call call = {thread->now, thread->counts->gate_open, by_uprobe,
                                allocate(width, sizeof(uint64_t))};
    call.entry.readings = bytes_copy(thread->now.readings, width * sizeof(struct tacho_reading));
    VEC_PUSH(&thread->open, call);
}

/* Each stop is a context switch, and a uprobe stops a thread one instruction late. */
static uint64_t without_probes(const struct event *event, uint64_t count, uint64_t stops,
                               bool by_uprobe)
{
    if (event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES))
        return count - MIN(count, stops);
    bool is_instructions = event_is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    return count + (by_uprobe && is_instructions && !event->encodings->attr.exclude_user);
}

static void add_call(struct counted_thread *thread, const struct counted_call *call,
                     struct call_sums *sums)
{
    const struct thread_counts *counts = thread->counts;
    uint64_t stops = thread->now.stops - call->entry.stops;
    sums->calls++;
    sums->stops += stops;
    for (size_t i = 0; i < counts->width; i++) {
        struct tacho_reading spent =
            tacho_reading_between(&call->entry.readings[i], &thread->now.readings[i]);
        if (i + 1 < counts->width && spent.status == TACHO_COUNTED)
            spent.value = spent.raw = without_probes(&counts->options.events->events.at[i],
                                                     spent.raw, stops, call->by_uprobe);
        call_sum_add(&sums->events[i], &spent, call->nested[i]);
        if (thread->open.len)
            thread->open.at[thread->open.len - 1].nested[i] += spent.value;
    }
}

static void leave(struct counted_thread *thread, struct call_sums *sums, bool returned)
{
    struct counted_call call = thread->open.at[--thread->open.len];
    bool measured = call.gate_was_open || call.entry.gate_moves != thread->counts->gate_moves;
    if (measured && returned)
        add_call(thread, &call, sums);
    if (measured && !returned) {
        sums->abandoned++;
        sums->hidden += sums->recursions;
    }
    sums->recursions = 0;
    free(call.entry.readings);
    free(call.nested);
}

static void take_call(struct counted_thread *thread, size_t function, enum call_event event,
                      bool by_uprobe)
{
    if (!thread->functions)
        start_counting(thread);
    if (event == CALL_ENTERED)
        enter(thread, by_uprobe);
    else if (event == CALL_RECURSED)
        thread->functions[function].recursions++;
    else if (event == CALL_MISSED)
        thread->functions[function].missed++;
    else
        leave(thread, &thread->functions[function], event == CALL_RETURNED);
}

struct thread_counts *thread_counts_new(const struct thread_counts_options *options)
{
    struct thread_counts *counts = NEW(struct thread_counts);
    counts->observer = (struct probe_observer){
        .functions = options->functions,
        .function_count = options->function_count,
        .gate_moved = gate_moved,
        .thread_begins = thread_begins,
        .thread_ends = thread_ends,
        .thread_stopped = thread_stopped,
        .call = take_call,
    };
    counts->options = *options;
    counts->width = options->events->events.len + 1;
    return counts;
}

struct probe_observer *thread_counts_observer(struct thread_counts *counts)
{
    return counts ? &counts->observer : NULL;
}

/* Reporting. */

void thread_counts_visit_threads(struct thread_counts *counts,
                                 void (*visit)(void *context, size_t index, const char *label,
                                               const struct tacho_reading *readings),
                                 void *context)
{
    struct tacho_reading *live = allocate(counts->width, sizeof *live);
    for (size_t i = 0; counts->options.whole_threads && i < counts->threads.len; i++) {
        struct counted_thread *thread = counts->threads.at[i];
        if (thread->set) {
            counter_set_read(thread->set, live);
            read_label(thread);
        }
        visit(context, i, thread->label, thread->set ? live : thread->now.readings);
    }
    free(live);
}

static void report_function(const struct thread_counts *counts, size_t function,
                            struct result *result)
{
    const char *name = counts->options.functions[function];
    struct call_sums *total = call_sums_new(1, counts->width);
    VEC_EACH(thread, &counts->threads)
        call_sums_merge(total, &(*thread)->functions[function], counts->width);
    call_sums_report(total, name, counts->options.events, result);
    call_sums_explain(total, counts->width, name, &result->notes);
    call_sums_free(total, 1);
    VEC_EACH(thread, &counts->threads) {
        const struct call_sums *own = &(*thread)->functions[function];
        if (counts->options.per_thread && own->calls)
            call_sums_report(own, name, counts->options.events, result)->thread =
                text_copy((*thread)->label);
    }
}

void thread_counts_report(const struct thread_counts *counts, struct result *result)
{
    for (size_t function = 0; function < counts->options.function_count; function++)
        report_function(counts, function, result);
    if (counts->out_of_breakpoints)
        notes_add(&result->notes, NOTE_INCOMPLETE, "no-second-breakpoint",
                  "Some mem: events have no count by thread or function, which takes "
                  "a second breakpoint for each. Ask for fewer.");
    if (counts->has_uncounted_threads)
        notes_add_error(&result->notes, NOTE_INCOMPLETE, "uncounted-threads",
                        "Some threads had no counters of their own", &counts->failure);
}

void thread_counts_free(struct thread_counts *counts)
{
    if (!counts)
        return;
    VEC_EACH(thread, &counts->threads) {
        call_sums_free((*thread)->functions, counts->options.function_count);
        free((*thread)->now.readings);
        free((*thread)->label);
        free(*thread);
    }
    VEC_FREE(&counts->threads);
    free(counts);
}
