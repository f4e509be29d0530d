#include "record/off_cpu.h"

#include "count/reading.h"
#include "perfdata/encode.h"

/* A sample is due at any moment, on each CPU that a thread has been on. */
enum { UNSAMPLED_INTERVALS_MIN = 8, JITTER_DIVISOR = 16 };

enum standing {
    STANDING_KNOWN,
    STANDING_FOUND,   /* it has been in its state since the start, if /proc is to be believed */
    STANDING_NEWBORN, /* the events may not follow it */
    STANDING_IN_DOUBT,
};

struct followed_thread {
    struct origin origin; /* its time is that of the last change of state */
    enum sched_state state;
    enum standing standing;
    bool is_woken_early;   /* on its way off the CPU, or it never left */
    uint64_t accounted_ns; /* up to when */
    uint64_t emitted_ns;   /* of this wait, in earlier windows */
    int64_t unsampled_ns;  /* on the CPU, less the periods of its samples */
    struct bytes sample;   /* from when it left; or empty */
    struct bytes found;    /* or empty */
    uint64_t found_from, found_to;
};

static struct followed_thread *find(const struct off_cpu *off_cpu, uint32_t tid)
{
    const uint64_t *known = map_find(&off_cpu->threads, tid);
    return known ? (struct followed_thread *)*known : NULL;
}

static void thread_free(struct followed_thread *thread)
{
    VEC_FREE(&thread->sample);
    VEC_FREE(&thread->found);
    free(thread);
}

static void forget(struct off_cpu *off_cpu, uint32_t tid)
{
    struct followed_thread *thread = find(off_cpu, tid);
    if (thread)
        thread_free(thread);
    map_remove(&off_cpu->threads, tid);
}

/* One that is new has run since now. NULL for the idle task, and for one that has exited. */
static struct followed_thread *thread_of(struct off_cpu *off_cpu, const struct origin *origin)
{
    if (!origin->tid || origin->tid == NO_ID || map_find(&off_cpu->exited, origin->tid))
        return NULL;
    uint64_t *slot = map_at(&off_cpu->threads, origin->tid);
    if (!*slot) {
        struct followed_thread thread = {*origin, THREAD_ON_CPU, .accounted_ns = origin->time};
        *slot = (uintptr_t)bytes_copy(&thread, sizeof thread);
    }
    return (struct followed_thread *)*slot;
}

/* Accounting. */

/* How long it has been in its state with the gate open, and that is not accounted for. */
static uint64_t time_owed(const struct off_cpu *off_cpu, const struct followed_thread *thread,
                          uint64_t time)
{
    uint64_t from = MAX(thread->accounted_ns, MAX(off_cpu->opened_ns, off_cpu->started_ns));
    return off_cpu->is_open ? saturating_subtract(time, from) : 0;
}

static void emit(struct off_cpu *off_cpu, const struct followed_thread *thread,
                 const struct bytes *sample, uint64_t time, uint64_t length, bool goes_on)
{
    struct origin origin = thread->origin;
    origin.time = time;
    origin.id = off_cpu->ids[thread->state];
    if (!sample || !sample->len) {
        off_cpu->bare.len = 0;
        encode_bare_sample(&off_cpu->bare, off_cpu->attr, &origin, 0);
        sample = &off_cpu->bare;
    }
    sample_reissue(sample->at, off_cpu->attr, &origin, length, goes_on);
    if (origin.id)
        off_cpu->emit(off_cpu->context, sample->at);
}

static void emit_unsampled(struct off_cpu *off_cpu, struct followed_thread *thread, uint64_t time,
                           uint64_t least)
{
    if (thread->unsampled_ns <= (int64_t)least)
        return;
    struct followed_thread running = {thread->origin, .state = THREAD_ON_CPU};
    emit(off_cpu, &running, NULL, time, (uint64_t)thread->unsampled_ns, false);
    thread->unsampled_ns = 0;
}

static bool is_worth_a_sample(const struct off_cpu *off_cpu, const struct followed_thread *thread,
                              uint64_t length)
{
    return length && thread->emitted_ns + length >= off_cpu->min_wait_ns;
}

static void emit_wait(struct off_cpu *off_cpu, const struct followed_thread *thread, uint64_t time,
                      uint64_t length, bool goes_on)
{
    if (thread->emitted_ns) {
        off_cpu->bare.len = 0;
        extra_put_wait_began(&off_cpu->bare,
                             &(struct extra_wait_began){thread->origin.tid, time,
                                                        time - length - thread->emitted_ns});
        off_cpu->emit(off_cpu->context, off_cpu->bare.at);
    }
    emit(off_cpu, thread, &thread->sample, time, length, goes_on);
}

/* Up to a time at which it leaves its state, unless it `goes_on`. */
static void account(struct off_cpu *off_cpu, struct followed_thread *thread, uint64_t time,
                    bool goes_on)
{
    uint64_t length = time_owed(off_cpu, thread, time);
    thread->accounted_ns = MAX(thread->accounted_ns, time);
    if (thread->state == THREAD_ON_CPU) {
        thread->unsampled_ns += thread->standing == STANDING_IN_DOUBT ? 0 : (int64_t)length;
        thread->emitted_ns = 0;
        return;
    }
    if (!thread->sample.len && thread->found_from >= thread->origin.time &&
        thread->found_to <= time)
        put_bytes(&thread->sample, thread->found.at, thread->found.len);
    if (is_worth_a_sample(off_cpu, thread, length))
        emit_wait(off_cpu, thread, time, length, goes_on);
    thread->emitted_ns = goes_on ? thread->emitted_ns + length : 0;
}

static void enter(struct off_cpu *off_cpu, struct followed_thread *thread, enum sched_state state,
                  uint64_t time)
{
    account(off_cpu, thread, time, false);
    thread->state = state;
    thread->standing = STANDING_KNOWN;
    thread->origin.time = time;
    if (state == THREAD_ON_CPU)
        thread->sample.len = 0;
}

/* For a sign that it is running. If it was thought to wait, the end of that wait was lost. */
static void see_running(struct off_cpu *off_cpu, struct followed_thread *thread,
                        const struct origin *origin)
{
    if (thread->state != THREAD_ON_CPU) {
        thread->state = THREAD_ON_CPU;
        thread->standing = thread->standing == STANDING_FOUND ? STANDING_KNOWN : STANDING_IN_DOUBT;
        thread->sample.len = 0;
    }
    thread->origin.cpu = origin->cpu;
    account(off_cpu, thread, origin->time, true);
    thread->standing = STANDING_KNOWN;
}

/* Switches and wakeups. */

static void take_out(struct off_cpu *off_cpu, struct followed_thread *thread,
                     const struct thread_switch *change)
{
    uint64_t time = change->origin.time;
    see_running(off_cpu, thread, &change->origin);
    emit_unsampled(off_cpu, thread, time, UNSAMPLED_INTERVALS_MIN * off_cpu->clock_interval_ns);
    enter(off_cpu, thread, change->is_preempted ? THREAD_RUNNABLE : THREAD_BLOCKED, time);
    thread->is_woken_early &= !change->is_preempted;
    if (!change->is_preempted && !thread->sample.len)
        map_at(&off_cpu->stackless, thread->origin.tid);
}

static void take_in(struct off_cpu *off_cpu, struct followed_thread *thread,
                    const struct origin *origin)
{
    bool was_seen_asleep = thread->state == THREAD_BLOCKED && thread->found_from <= origin->time;
    if (thread->standing == STANDING_FOUND)
        thread->state =
            was_seen_asleep || !off_cpu->sees_wakeups ? THREAD_BLOCKED : THREAD_RUNNABLE;
    else if (thread->state == THREAD_ON_CPU)
        thread->standing = STANDING_IN_DOUBT;
    else if (thread->is_woken_early)
        thread->state = THREAD_RUNNABLE;
    thread->is_woken_early = false;
    thread->origin.cpu = origin->cpu;
    enter(off_cpu, thread, THREAD_ON_CPU, origin->time);
}

void off_cpu_take_switch(void *off_cpu, const struct thread_switch *change)
{
    struct followed_thread *thread = thread_of(off_cpu, &change->origin);
    if (thread && change->is_out)
        take_out(off_cpu, thread, change);
    else if (thread)
        take_in(off_cpu, thread, &change->origin);
}

static bool may_be_blocked(const struct followed_thread *thread)
{
    return thread->state == THREAD_BLOCKED || thread->standing == STANDING_FOUND;
}

bool off_cpu_wants_wakeup(const struct off_cpu *off_cpu, uint32_t tid, uint64_t time)
{
    const struct followed_thread *thread = find(off_cpu, tid);
    return thread && may_be_blocked(thread) &&
           is_worth_a_sample(off_cpu, thread, time_owed(off_cpu, thread, time));
}

void off_cpu_take_wakeup(struct off_cpu *off_cpu, uint32_t tid, uint64_t time)
{
    struct followed_thread *thread = find(off_cpu, tid);
    if (!thread)
        return;
    thread->is_woken_early = thread->state == THREAD_ON_CPU && !may_be_blocked(thread);
    if (!may_be_blocked(thread))
        return;
    thread->state = THREAD_BLOCKED;
    enter(off_cpu, thread, THREAD_RUNNABLE, time);
}

void off_cpu_cut(struct off_cpu *off_cpu, uint64_t time)
{
    MAP_EACH(struct followed_thread, thread, &off_cpu->threads) {
        if (thread->standing == STANDING_NEWBORN)
            continue;
        if (thread->state == THREAD_ON_CPU ||
            is_worth_a_sample(off_cpu, thread, time_owed(off_cpu, thread, time)))
            account(off_cpu, thread, time, true);
        emit_unsampled(off_cpu, thread, time, 0);
    }
}

void off_cpu_move_gate(void *context, struct gate_move move)
{
    struct off_cpu *off_cpu = context;
    if (!move.opens)
        off_cpu_cut(off_cpu, move.time);
    MAP_EACH(struct followed_thread, thread, &off_cpu->threads)
        thread->emitted_ns = 0;
    off_cpu->is_open = move.opens;
    off_cpu->opened_ns = move.time;
}

/* Samples. */

void off_cpu_take_sample(struct off_cpu *off_cpu, const void *record, const struct origin *origin)
{
    struct followed_thread *thread = thread_of(off_cpu, origin);
    if (!thread)
        return;
    see_running(off_cpu, thread, origin);
    thread->sample.len = 0;
    put_bytes(&thread->sample, record, record_header(record).size);
}

uint64_t off_cpu_take_clock_sample(struct off_cpu *off_cpu, const struct origin *origin,
                                   uint64_t period)
{
    struct followed_thread *thread = thread_of(off_cpu, origin);
    if (!thread)
        return period;
    uint64_t most = UNSAMPLED_INTERVALS_MIN * off_cpu->clock_interval_ns;
    /* A sample can come just before the record of its thread's return. */
    if (thread->state == THREAD_ON_CPU || thread->standing != STANDING_KNOWN)
        see_running(off_cpu, thread, origin);
    uint64_t owed = (uint64_t)MAX(thread->unsampled_ns, 1);
    if (off_cpu->has_clock_periods && off_cpu->sees_cpus)
        period = MIN(owed, most);
    else if (off_cpu->has_clock_periods && owed < period - period / JITTER_DIVISOR)
        period = owed; /* the clock also runs during a part of each switch */
    thread->unsampled_ns -= (int64_t)period;
    emit_unsampled(off_cpu, thread, origin->time, most);
    return period;
}

bool off_cpu_next_stackless(struct off_cpu *off_cpu, struct origin *origin)
{
    struct map_slot entry;
    while (map_next(&off_cpu->stackless, &off_cpu->next_stackless, &entry)) {
        const struct followed_thread *thread = find(off_cpu, (uint32_t)entry.key);
        if (!thread || thread->state != THREAD_BLOCKED || thread->sample.len ||
            (thread->found.len && thread->found_from >= thread->origin.time))
            continue;
        *origin = thread->origin;
        origin->id = off_cpu->ids[THREAD_BLOCKED];
        return true;
    }
    map_free(&off_cpu->stackless);
    off_cpu->stackless = (struct map){0};
    off_cpu->next_stackless = 0;
    return false;
}

void off_cpu_take_found_sample(struct off_cpu *off_cpu, const void *record, uint32_t tid,
                               uint64_t from, uint64_t to)
{
    struct followed_thread *thread = find(off_cpu, tid);
    thread->found.len = 0;
    put_bytes(&thread->found, record, record_header(record).size);
    thread->found_from = from;
    thread->found_to = to;
}

/* Births and deaths. */

void off_cpu_find_thread(struct off_cpu *off_cpu, const struct origin *origin, bool is_asleep)
{
    struct followed_thread *thread = thread_of(off_cpu, origin);
    thread->origin.time = thread->accounted_ns = 0;
    thread->found_from = origin->time;
    thread->standing = STANDING_FOUND;
    thread->state = is_asleep ? THREAD_BLOCKED : THREAD_ON_CPU;
    map_at(&off_cpu->stackless, origin->tid);
}

void off_cpu_take_fork(struct off_cpu *off_cpu, const struct origin *child)
{
    map_remove(&off_cpu->exited, child->tid);
    forget(off_cpu, child->tid);
    struct followed_thread *thread = thread_of(off_cpu, child);
    if (!thread)
        return;
    thread->state = THREAD_RUNNABLE;
    thread->standing = STANDING_NEWBORN;
}

void off_cpu_take_exit(struct off_cpu *off_cpu, uint32_t tid, uint64_t time)
{
    struct followed_thread *thread = find(off_cpu, tid);
    if (thread && thread->state == THREAD_ON_CPU)
        account(off_cpu, thread, time, false);
    if (thread)
        emit_unsampled(off_cpu, thread, time, 0);
    forget(off_cpu, tid);
    if (off_cpu->sees_cpus)
        map_at(&off_cpu->exited, tid);
}

/* Any other thread than the first takes the first one's id, and its own ends without a record. */
void off_cpu_take_exec(struct off_cpu *off_cpu, const struct origin *origin)
{
    uint32_t former = 0;
    if (!find(off_cpu, origin->tid))
        MAP_EACH(struct followed_thread, thread, &off_cpu->threads)
            former = thread->origin.pid == origin->pid ? thread->origin.tid : former;
    if (former)
        off_cpu_take_exit(off_cpu, former, origin->time);
    map_remove(&off_cpu->exited, origin->tid);
    struct followed_thread *thread = thread_of(off_cpu, origin);
    if (!thread)
        return;
    see_running(off_cpu, thread, origin);
    thread->found.len = 0;
}

/* A wait is still believed unless its thread shows otherwise: one that stalls for good must not
 * vanish because others made noise. */
void off_cpu_take_loss(struct off_cpu *off_cpu)
{
    MAP_EACH(struct followed_thread, thread, &off_cpu->threads)
        if (thread->standing == STANDING_KNOWN)
            thread->standing = STANDING_IN_DOUBT;
}

void off_cpu_free(struct off_cpu *off_cpu)
{
    MAP_EACH(struct followed_thread, thread, &off_cpu->threads)
        thread_free(thread);
    map_free(&off_cpu->threads);
    map_free(&off_cpu->exited);
    map_free(&off_cpu->stackless);
    VEC_FREE(&off_cpu->bare);
}
