#include "stat/measure/function_counts.h"

#include "base/clock.h"
#include "base/text.h"
#include "run/target/threads.h"
#include "stat/measure/call_sums.h"
#include "stat/measure/thread_set.h"
#include "support/map.h"
#include "support/memory.h"

/* A thread's state at one stop. The last reading is the wall time. */
struct moment {
    struct tacho_reading *readings;
    uint64_t stops, gate_moves;
};

struct counted_call {
    struct moment entry;
    bool gate_was_open, by_uprobe;
    uint64_t *nested; /* what the calls inside it have counted, raw */
};

struct counted_thread {
    struct function_counts *counts;
    pid_t tid;
    char *label;
    struct counter_set *set; /* while the thread lives, from its first call */
    struct moment now;
    VEC(struct counted_call) open;
    struct call_sums *functions;
};

/* See region/presence.h. */
struct function_presence {
    uint64_t inside, mark_ns;
};

struct function_counts {
    struct probe_observer observer; /* first, so that it leads back here */
    const struct measure_options *options;
    size_t width; /* the events, and the wall time */
    bool gate_open;
    uint64_t gate_moves;
    struct thread_sets sets;
    VEC(struct counted_thread *) threads; /* those that have made a call */
    bool *unwatched;                      /* for each function */
    struct function_presence *presences;  /* likewise */
    bool unpacked;
};

/* Counters that are pinned keep the totals off the hardware, so they run only during calls. */
static void switch_counters(const struct counted_thread *thread)
{
    const struct function_counts *counts = thread->counts;
    if (thread->set)
        counter_set_switch(thread->set,
                           counts->gate_open && (thread->open.len || !counts->sets.pinned));
}

static void gate_moved(struct probe_observer *observer, bool open)
{
    struct function_counts *counts = (struct function_counts *)observer;
    counts->gate_moves += open != counts->gate_open;
    counts->gate_open = open;
    VEC_EACH(thread, &counts->threads)
        switch_counters(*thread);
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
    struct function_counts *counts = thread->counts;
    thread->set = thread_set_open(&counts->sets, thread->tid, false);
    switch_counters(thread);
    thread->now.readings = allocate(counts->width, sizeof *thread->now.readings);
    thread->functions = call_sums_new(counts->options->function_count, counts->width);
    VEC_PUSH(&counts->threads, thread);
    read_label(thread);
    read_counters(thread);
}

static struct counted_thread *thread_begins(struct probe_observer *observer, pid_t tid)
{
    struct function_counts *counts = (struct function_counts *)observer;
    struct counted_thread *thread = NEW(struct counted_thread);
    *thread = (struct counted_thread){.counts = counts, .tid = tid};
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
    if (thread->counts->sets.pinned && thread->open.len == 1)
        switch_counters(thread);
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
    const struct function_counts *counts = thread->counts;
    uint64_t stops = thread->now.stops - call->entry.stops;
    sums->calls++;
    sums->stops += stops;
    sums->ends_ns += (double)thread->now.readings[counts->width - 1].raw;
    sums->uncounted += !thread->set;
    for (size_t i = 0; i < counts->width; i++) {
        struct tacho_reading spent =
            tacho_reading_between(&call->entry.readings[i], &thread->now.readings[i]);
        if (i + 1 < counts->width && spent.status == TACHO_COUNTED)
            spent.value = spent.raw = without_probes(&counts->options->events->events.at[i],
                                                     spent.raw, stops, call->by_uprobe);
        call_sum_add(&sums->events[i], &spent, call->nested[i]);
        if (thread->open.len)
            thread->open.at[thread->open.len - 1].nested[i] += spent.raw;
    }
}

static bool is_measured(const struct function_counts *counts, const struct counted_call *call)
{
    return call->gate_was_open || call->entry.gate_moves != counts->gate_moves;
}

static void leave(struct counted_thread *thread, struct call_sums *sums, enum call_event how)
{
    struct counted_call call = thread->open.at[--thread->open.len];
    bool measured = is_measured(thread->counts, &call);
    if (measured && how == CALL_RETURNED)
        add_call(thread, &call, sums);
    sums->abandoned += measured && how != CALL_RETURNED;
    if (measured && how == CALL_ABANDONED)
        sums->hidden += sums->recursions;
    if (thread->counts->sets.pinned && !thread->open.len)
        switch_counters(thread);
    sums->recursions = 0;
    free(call.entry.readings);
    free(call.nested);
}

static void follow_presence(struct counted_thread *thread, size_t function, enum call_event event)
{
    struct function_counts *counts = thread->counts;
    struct function_presence *presence = &counts->presences[function];
    uint64_t now = thread->now.readings[counts->width - 1].raw;
    if (event == CALL_RETURNED && is_measured(counts, &thread->open.at[thread->open.len - 1]))
        thread->functions[function].once_ns += saturating_subtract(now, presence->mark_ns);
    if (event == CALL_RETURNED || !presence->inside)
        presence->mark_ns = MAX(presence->mark_ns, now);
    presence->inside = event == CALL_ENTERED ? presence->inside + 1 : presence->inside - 1;
}

static void take_call(struct counted_thread *thread, size_t function, enum call_event event,
                      bool by_uprobe)
{
    if (!thread->functions)
        start_counting(thread);
    if (event != CALL_RECURSED && event != CALL_MISSED)
        follow_presence(thread, function, event);
    if (event == CALL_ENTERED)
        enter(thread, by_uprobe);
    else if (event == CALL_RECURSED)
        thread->functions[function].recursions++;
    else if (event == CALL_MISSED)
        thread->functions[function].missed += thread->counts->gate_open;
    else
        leave(thread, &thread->functions[function], event);
}

static void went_unwatched(struct probe_observer *observer, size_t function)
{
    ((struct function_counts *)observer)->unwatched[function] = true;
}

/* From the deputy to tacho. */

static void pack(const struct probe_observer *observer, struct bytes *out)
{
    const struct function_counts *counts = (const struct function_counts *)observer;
    put_bytes(out, &counts->sets, sizeof counts->sets);
    put_bytes(out, counts->unwatched, observer->function_count * sizeof *counts->unwatched);
    VEC_EACH(thread, &counts->threads) {
        put_string(out, (*thread)->label);
        put_bytes(out, (*thread)->now.readings, counts->width * sizeof(struct tacho_reading));
        for (size_t i = 0; i < observer->function_count; i++)
            call_sums_pack(&(*thread)->functions[i], counts->width, out);
    }
}

/* To the probes, a thread that has called exec is a new one. It keeps its row. */
static struct counted_thread *thread_labelled(struct function_counts *counts, struct map *rows,
                                              const char *label)
{
    uint64_t *row = map_at(rows, hash_bytes(label, strlen(label)));
    if (*row)
        return (struct counted_thread *)*row;
    struct counted_thread *thread = NEW(struct counted_thread);
    thread->label = text_copy(label);
    thread->now.readings = allocate(counts->width, sizeof *thread->now.readings);
    thread->functions = call_sums_new(counts->options->function_count, counts->width);
    VEC_PUSH(&counts->threads, thread);
    *row = (uintptr_t)thread;
    return thread;
}

static void unpack(struct probe_observer *observer, struct cursor *in)
{
    struct function_counts *counts = (struct function_counts *)observer;
    counts->unpacked = true;
    take_into(in, &counts->sets, sizeof counts->sets);
    take_into(in, counts->unwatched, observer->function_count * sizeof *counts->unwatched);
    struct map rows = {0};
    while (in->left) {
        struct counted_thread *thread = thread_labelled(counts, &rows, take_string(in));
        for (size_t i = 0; i < counts->width; i++) {
            struct tacho_reading reading;
            take_into(in, &reading, sizeof reading);
            reading_add(&thread->now.readings[i], &reading);
        }
        for (size_t i = 0; i < observer->function_count; i++)
            call_sums_unpack(&thread->functions[i], counts->width, in);
    }
    map_free(&rows);
}

struct function_counts *function_counts_new(const struct measure_options *options, unsigned pass)
{
    if (!options->function_count)
        return NULL;
    struct function_counts *counts = NEW(struct function_counts);
    counts->observer = (struct probe_observer){
        .functions = options->functions,
        .function_count = options->function_count,
        .gate_moved = gate_moved,
        .thread_begins = thread_begins,
        .thread_ends = thread_ends,
        .thread_stopped = thread_stopped,
        .call = take_call,
        .went_unwatched = went_unwatched,
        .pack = pack,
        .unpack = unpack,
    };
    counts->options = options;
    counts->width = options->events->events.len + 1;
    counts->sets = (struct thread_sets){.options = options, .pass = pass};
    counts->unwatched = allocate(options->function_count, sizeof *counts->unwatched);
    counts->presences = allocate(options->function_count, sizeof *counts->presences);
    return counts;
}

struct probe_observer *function_counts_observer(struct function_counts *counts)
{
    return counts ? &counts->observer : NULL;
}

/* Reporting. */

static void report_function(const struct function_counts *counts, size_t function,
                            struct result *result)
{
    const char *name = counts->options->functions[function];
    struct call_sums *total = call_sums_new(1, counts->width);
    total->unwatched = counts->unwatched[function] || !counts->unpacked;
    VEC_EACH(thread, &counts->threads)
        call_sums_add_thread(total, &(*thread)->functions[function], counts->width);
    call_sums_report(total, name, counts->options->events, result);
    call_sums_explain(total, counts->width, name, &result->notes);
    call_sums_free(total, 1);
    VEC_EACH(thread, &counts->threads) {
        const struct call_sums *own = &(*thread)->functions[function];
        if (counts->options->per_thread && own->calls)
            call_sums_report(own, name, counts->options->events, result)->thread =
                text_copy((*thread)->label);
    }
}

/* `label` is that of one thread, or NULL for all. */
static void make_up(const struct function_counts *counts, const char *label,
                    struct result_counts *totals)
{
    for (size_t i = 0; i + 1 < counts->width; i++) {
        struct tacho_reading lent = {0};
        VEC_EACH(thread, &counts->threads)
            if (!label || text_equal(label, (*thread)->label))
                reading_add(&lent, &(*thread)->now.readings[i]);
        reading_make_up(&totals->events.at[i].reading, lent.raw, lent.running_ns);
    }
}

void function_counts_make_up(const struct function_counts *counts, struct result *result)
{
    if (!counts || !counts->sets.pinned)
        return;
    make_up(counts, NULL, &result->counts);
    VEC_EACH(part, &result->parts)
        make_up(counts, part->name, &part->counts);
}

void function_counts_report(const struct function_counts *counts, struct result *result)
{
    if (!counts)
        return;
    for (size_t function = 0; function < counts->options->function_count; function++)
        report_function(counts, function, result);
    thread_sets_explain(&counts->sets, &result->notes);
}

void function_counts_free(struct function_counts *counts)
{
    if (!counts)
        return;
    VEC_EACH(thread, &counts->threads) {
        call_sums_free((*thread)->functions, counts->options->function_count);
        free((*thread)->now.readings);
        free((*thread)->label);
        free(*thread);
    }
    VEC_FREE(&counts->threads);
    free(counts->unwatched);
    free(counts->presences);
    free(counts);
}
