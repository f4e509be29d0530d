#include "region/tally.h"

#include <sched.h>
#include <sys/prctl.h>

#include "count/reading.h"
#include "region/credit.h"
#include "region/leaders.h"
#include "region/names.h"
#include "region/process.h"
#include "region/recipes.h"

static void close_counters(struct region_thread *thread)
{
    if (thread->bank)
        bank_close(thread->bank);
    free(thread->bank);
    thread->bank = NULL;
}

/* The numbers may be the program's by now, so they are forgotten and not closed. */
static __attribute__((cold)) void lose_counters(struct region_thread *thread)
{
    VEC_EACH(counter, &thread->bank->counters)
        counter->fd = -1;
    close_counters(thread);
    memory_count_loss(&thread->memory, LOSS_COUNTERS);
}

static __attribute__((noinline)) void split_core_types(const struct region_thread *thread,
                                                       struct tacho_reading *events)
{
    struct tacho_reading parts[2];
    for (uint32_t i = 0, count = thread->memory.split_at; i < count; i++) {
        reading_split(&events[i], parts);
        events[count + i] = parts[0];
    }
}

static __attribute__((noinline)) void read_package(struct region_thread *thread)
{
    struct tacho_reading *readings = thread->of_process; /* which is read afresh for each use */
    process_read(&thread->memory, OF_PACKAGE, readings + 1);
    for (uint32_t i = 1; i < thread->columns; i++)
        if (is_of_package(thread, i))
            thread->now[i] = readings[i];
}

static inline void read_counters(struct region_thread *thread)
{
    if (thread->bank && unlikely(bank_read(thread->bank, thread->now + 1, thread->columns - 1) < 0))
        lose_counters(thread);
    if (unlikely(thread->memory.package_events))
        read_package(thread);
    if (unlikely(thread->memory.split_at))
        split_core_types(thread, thread->now + 1);
}

/* After the thread's own readings, from which it takes the wall time and the package's. */
static __attribute__((noinline)) bool read_process(struct region_thread *thread)
{
    bool counted = process_read(&thread->memory, OF_ALL_THREADS, thread->of_process + 1);
    split_core_types(thread, thread->of_process + 1);
    for (uint32_t i = 0; i < thread->columns; i++)
        if (!i || is_of_package(thread, i))
            thread->of_process[i] = thread->now[i];
    return counted;
}

/* Whenever the last open region ends, since the thread may be killed without warning. */
static __attribute__((noinline)) void publish_whole(struct region_thread *thread)
{
    for (uint32_t i = 1; thread->bank && i < thread->columns; i++) {
        struct counted_span *span = &thread->whole->tallies[i].inclusive;
        STORE(span->raw, thread->now[i].raw);
        STORE(span->running_ns, thread->now[i].running_ns);
    }
}

/* Behind a closed gate they stand still, and the last reading holds. */
static inline void update_counters(struct region_thread *thread)
{
    if (gate_is_open(thread->gate))
        read_counters(thread);
}

static inline void update_wall_time(struct region_thread *thread)
{
    struct tacho_reading *wall = &thread->now[0];
    wall->raw = wall->enabled_ns = wall->running_ns = gate_clock(thread->gate);
}

void tally_follow_gate(struct region_thread *thread)
{
    if (thread->bank)
        bank_switch(thread->bank, gate_is_open(thread->gate));
    process_follow_gate(&thread->memory);
    read_counters(thread);
}

void tally_start(struct region_thread *thread)
{
    if (thread->memory.package_events)
        process_open(thread, OF_PACKAGE);
    tally_follow_gate(thread);
}

void tally_count_thread(struct region_thread *thread)
{
    thread->counts_itself = true;
    /* A leak checker does not look in the thread's own mapping, and would fail the program. */
    static __thread struct bank *volatile reachable UNUSED;
    reachable = thread->bank = calloc(1, sizeof *thread->bank);
    int result = thread->bank ? recipes_open_own(thread->bank, &thread->memory) : -ENOMEM;
    if (result < 0) {
        close_counters(thread);
        memory_count_loss(&thread->memory, result == -EMFILE ? LOSS_DESCRIPTORS : LOSS_COUNTERS);
    } else if (thread->memory.regions_come_first) {
        uint32_t whole = tally_new_record(thread, WHOLE_THREAD);
        thread->whole = whole ? record_at(&thread->memory, whole - 1) : NULL;
    }
    uint32_t leaders = thread->bank ? tally_new_record(thread, THREAD_LEADERS) : 0;
    if (leaders)
        leaders_publish(record_at(&thread->memory, leaders - 1), &thread->memory, thread->bank);
    tally_follow_gate(thread);
}

void tally_count_process(struct region_thread *thread, struct region_record *record)
{
    process_open(thread, OF_ALL_THREADS);
    read_process(thread);
    STORE(record->whole_process, true);
}

void tally_touch(const struct region_thread *thread, const struct region_record *record)
{
    presence_touch(run_presence(&thread->memory, record->region), 1);
    struct region_presence *presence =
        presence_in_process(thread, record->region, record->whole_process);
    if (presence)
        presence_touch(presence, thread->columns);
}

void tally_pause(struct region_thread *thread)
{
    read_counters(thread); /* finds out whether they are still there to be switched */
    if (thread->bank)
        bank_switch(thread->bank, false);
    read_counters(thread);
    if (thread->whole)
        publish_whole(thread);
    thread->gate = ~UINT64_C(0); /* closed, and unlike any real gate */
}

static void name_thread_in(struct region_record *record)
{
    uint64_t comm[2] = {0};
    prctl(PR_GET_NAME, comm);
    STORE(record->comm[0], comm[0]);
    STORE(record->comm[1], comm[1]);
}

void tally_stop(struct region_thread *thread)
{
    for (uint32_t depth = 0; depth < thread->depth; depth++)
        leave_region(thread, frame_at(thread, depth));
    if (thread->whole)
        tally_pause(thread);
    read_counters(thread); /* finds out whether they are still there to be closed */
    close_counters(thread);
    /* A thread is often named after it has started. */
    for (uint32_t region = 0; region < thread->known_count; region++)
        if (thread->known[region])
            name_thread_in(record_at(&thread->memory, thread->known[region] - 1));
}

void tally_clear(const struct region_thread *thread, struct region_record *record)
{
    STORE(record->calls, 0);
    STORE(record->straddled, 0);
    STORE(record->process_wall_ns, 0);
    STORE(record->cpu, -1);
    __atomic_store(&record->ends_ns, &(double){0}, __ATOMIC_RELAXED);
    STORE(record->moved, false);
    record->company = (struct region_company){0};
    for (uint32_t i = 0; i < thread->columns; i++)
        record->tallies[i] = (struct region_tally){.min = UINT64_MAX};
}

uint32_t tally_new_record(struct region_thread *thread, uint32_t region)
{
    uint64_t index = TAKE_NEXT(thread->memory.header->records_used);
    if (index >= record_capacity(&thread->memory)) {
        memory_count_loss(&thread->memory, LOSS_RECORDS);
        return 0;
    }
    struct region_record *record = record_at(&thread->memory, index);
    record->region = region;
    record->pid = thread->pid;
    record->tid = thread->tid;
    name_thread_in(record);
    tally_clear(thread, record);
    PUBLISH(record->seal, record_seal(index, region, thread->tid));
    return (uint32_t)index + 1;
}

static inline struct counted_span span_of(const struct tacho_reading *reading)
{
    return (struct counted_span){reading->raw, reading->enabled_ns, reading->running_ns};
}

static inline struct counted_span span_plus(struct counted_span a, struct counted_span b)
{
    return (struct counted_span){a.raw + b.raw, a.enabled_ns + b.enabled_ns,
                                 a.running_ns + b.running_ns};
}

static inline struct counted_span span_minus(struct counted_span a, struct counted_span b)
{
    return (struct counted_span){saturating_subtract(a.raw, b.raw),
                                 saturating_subtract(a.enabled_ns, b.enabled_ns),
                                 saturating_subtract(a.running_ns, b.running_ns)};
}

void tally_excuse_from(struct region_thread *thread)
{
    if (!thread->depth)
        return;
    update_counters(thread);
    update_wall_time(thread);
    for (uint32_t i = 0; i < thread->columns; i++)
        thread->excused_from[i] = span_of(&thread->now[i]);
}

void tally_excuse_to(struct region_thread *thread)
{
    if (!thread->depth)
        return;
    update_wall_time(thread);
    update_counters(thread);
    for (uint32_t i = 0; i < thread->columns; i++) {
        struct counted_span excused = span_minus(span_of(&thread->now[i]), thread->excused_from[i]);
        for (uint32_t depth = 0; depth < thread->depth; depth++) {
            struct frame_column *column = &frame_at(thread, depth)->columns[i];
            column->begin = span_plus(column->begin, excused);
            column->own_begin += excused.raw;
        }
    }
}

static inline void note_cpu(struct region_record *record)
{
    int cpu = sched_getcpu();
    if (unlikely(cpu != record->cpu)) {
        STORE(record->moved, record->cpu >= 0);
        STORE(record->cpu, cpu);
    }
}

void tally_begin(struct region_thread *thread, struct region_frame *frame)
{
    struct region_record *record = frame->record;
    frame->whole_process = record->whole_process;
    frame->is_outermost = !record->open && frame->region != NO_REGION;
    STORE(record->open, record->open + 1);
    note_cpu(record);
    frame->watched = unlikely(company_is_due(record)) && record->open == 1 && !frame->whole_process;
    if (frame->watched)
        frame->others = company_usage();
    update_wall_time(thread);
    if (frame->is_outermost)
        join_run(thread, frame);
    update_counters(thread);
    if (unlikely(frame->whole_process))
        read_process(thread);
    const struct tacho_reading *now = frame->whole_process ? thread->of_process : thread->now;
    struct region_presence *process =
        presence_in_process(thread, frame->region, frame->whole_process);
    if (unlikely(process) && frame->is_outermost)
        join_process(thread, frame, process, now);
    for (uint32_t i = 0; i < thread->columns; i++)
        frame->columns[i] =
            (struct frame_column){.begin = span_of(&now[i]), .own_begin = thread->now[i].raw};
}

static inline void add_call(struct region_tally *tally, struct counted_span call,
                            uint64_t exclusive)
{
    STORE(tally->inclusive.raw, tally->inclusive.raw + call.raw);
    STORE(tally->inclusive.enabled_ns, tally->inclusive.enabled_ns + call.enabled_ns);
    STORE(tally->inclusive.running_ns, tally->inclusive.running_ns + call.running_ns);
    STORE(tally->exclusive, tally->exclusive + exclusive);

    uint64_t value = call.raw;
    if (unlikely(call.running_ns < call.enabled_ns)) {
        if (!call.running_ns)
            return;
        value = scale_count(call.raw, call.enabled_ns, call.running_ns);
    }
    STORE(tally->min, MIN(tally->min, value));
    STORE(tally->max, MAX(tally->max, value));
}

static struct region_frame *frame_around(const struct region_thread *thread)
{
    return thread->depth > 1 ? frame_at(thread, thread->depth - 2) : NULL;
}

/* The nearest outer call of the same region, or NULL. */
static struct region_frame *frame_recursed_from(const struct region_thread *thread,
                                                const struct region_frame *frame)
{
    for (uint32_t depth = frame->record->open ? thread->depth - 1 : 0; depth-- > 0;)
        if (frame_at(thread, depth)->region == frame->region)
            return frame_at(thread, depth);
    return NULL;
}

/* A call is charged what its recursive calls have not been, so the calls add up to the whole. */
void tally_end(struct region_thread *thread, struct region_frame *frame)
{
    update_counters(thread);
    update_wall_time(thread);
    bool counted = unlikely(frame->whole_process) ? read_process(thread) : thread->bank != NULL;
    const struct tacho_reading *now = frame->whole_process ? thread->of_process : thread->now;
    if (frame->is_outermost)
        take_credit(thread, frame, now);
    leave_region(thread, frame);
    struct region_record *record = frame->record;
    STORE(record->open, record->open - 1);
    note_cpu(record);
    if (thread->whole && thread->depth == 1)
        publish_whole(thread);
    if (!frame_is_measured(thread, frame))
        return;

    struct region_frame *around = frame_around(thread), *same = frame_recursed_from(thread, frame);
    uint64_t wall_ns = saturating_subtract(thread->now[0].raw, frame->columns[0].begin.raw);
    for (uint32_t i = 0; i < thread->columns; i++) {
        const struct frame_column *column = &frame->columns[i];
        struct counted_span whole = span_minus(span_of(&now[i]), column->begin);
        if (unlikely(!counted) && i && !is_of_package(thread, i)) /* as if it had waited in vain */
            whole = (struct counted_span){.enabled_ns = wall_ns};
        add_call(&record->tallies[i], span_minus(whole, column->recursed),
                 saturating_subtract(whole.raw, column->nested));
        if (around)
            around->columns[i].nested +=
                unlikely(frame->whole_process) && !around->whole_process
                    ? saturating_subtract(thread->now[i].raw, column->own_begin)
                    : whole.raw;
        if (same)
            same->columns[i].recursed = span_plus(same->columns[i].recursed, whole);
    }
    if (unlikely(frame->late_moves != thread->late_moves))
        STORE(record->straddled, record->straddled + 1);
    if (unlikely(frame->watched) && frame->gate == thread->gate)
        company_add_call(record, frame->others, wall_ns);
    double ends_ns = record->ends_ns + (double)gate_clock_undo(thread->gate, thread->now[0].raw);
    __atomic_store(&record->ends_ns, &ends_ns, __ATOMIC_RELAXED);
    PUBLISH(record->calls, record->calls + 1);
}

/* The calls below it have been counted, and must not be counted again above it. */
void tally_abandon(struct region_thread *thread, struct region_frame *frame)
{
    leave_region(thread, frame);
    STORE(frame->record->open, frame->record->open - 1);
    struct region_frame *around = frame_around(thread), *same = frame_recursed_from(thread, frame);
    for (uint32_t i = 0; i < thread->columns; i++) {
        if (around)
            around->columns[i].nested += frame->columns[i].nested;
        if (same)
            same->columns[i].recursed =
                span_plus(same->columns[i].recursed, frame->columns[i].recursed);
    }
}

const struct region_record *tally_peek(struct region_thread *thread,
                                       const struct region_frame *frame, bool with_events)
{
    if (with_events)
        update_counters(thread);
    update_wall_time(thread);
    bool of_process = with_events && frame->whole_process;
    if (of_process)
        read_process(thread);
    const struct tacho_reading *now = of_process ? thread->of_process : thread->now;
    for (uint32_t i = 0; i < thread->columns; i++)
        thread->scratch->tallies[i].inclusive =
            span_minus(span_of(&now[i]), frame->columns[i].begin);
    return thread->scratch;
}
