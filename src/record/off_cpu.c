#include "record/off_cpu.h"

#include "perfdata/encode.h"

enum direction { NO_SWITCH, SWITCH_OUT, SWITCH_IN };

struct wait {
    struct bytes sample; /* or empty */
    bool is_open;        /* the gated event has seen it begin, and not end */
    uint64_t since;
    uint64_t woke;        /* as the ungated event saw it, or 0 */
    bool has_left_again;  /* so the gated event's next return is from another wait */
    enum direction gated; /* of the thread's last switch, if the gated event saw it */
};

static struct wait *wait_of(struct off_cpu *off_cpu, uint32_t tid)
{
    uint64_t *slot = map_at(&off_cpu->threads, tid);
    if (!*slot)
        *slot = (uintptr_t)NEW(struct wait);
    return (struct wait *)*slot;
}

static void wait_free(struct wait *wait)
{
    VEC_FREE(&wait->sample);
    free(wait);
}

static bool is_waiter(const struct off_cpu *off_cpu, const struct origin *origin)
{
    bool is_idle = origin->tid == 0;
    return !is_idle && origin->tid != NO_ID && !map_find(&off_cpu->exited, origin->tid);
}

void off_cpu_take_sample(struct off_cpu *off_cpu, const void *record, const struct origin *origin)
{
    if (!is_waiter(off_cpu, origin))
        return;
    struct wait *wait = wait_of(off_cpu, origin->tid);
    wait->is_open = false;
    wait->sample.len = 0;
    put_bytes(&wait->sample, record, record_header(record).size);
}

static void end_wait(struct off_cpu *off_cpu, struct wait *wait, uint64_t time)
{
    if (wait->is_open && time > wait->since) {
        sample_retime(wait->sample.at, off_cpu->attr, time, time - wait->since);
        off_cpu->emit(off_cpu->context, wait->sample.at);
    }
    wait->is_open = false;
    wait->sample.len = 0;
}

static void take_gated(struct off_cpu *off_cpu, struct wait *wait,
                       const struct switch_record *change, const struct origin *origin)
{
    off_cpu->seen_open_ns = origin->time;
    off_cpu->seen_closed_ns = 0;
    wait->gated = change->is_out ? SWITCH_OUT : SWITCH_IN;
    if (!change->is_out) {
        wait->is_open &= !wait->has_left_again;
        end_wait(off_cpu, wait, origin->time);
        return;
    }
    if (wait->is_open) /* the sample is that of a wait whose end the gate hid */
        wait->sample.len = 0;
    if (!wait->sample.len)
        encode_bare_sample(&wait->sample, off_cpu->attr, origin, 0);
    wait->is_open = !change->is_preempted;
    wait->since = origin->time;
    wait->woke = 0;
    wait->has_left_again = false;
}

/* This drops no wait: the gated record may be yet to come, or the run may be over. */
static void take_ungated(struct off_cpu *off_cpu, struct wait *wait, bool is_out, uint64_t time)
{
    if (wait->gated != (is_out ? SWITCH_OUT : SWITCH_IN)) {
        wait->gated = NO_SWITCH;
        off_cpu->seen_closed_ns = off_cpu->seen_closed_ns ?: time;
    }
    if (is_out)
        wait->has_left_again = wait->woke != 0;
    else
        wait->woke = wait->woke ?: time;
}

void off_cpu_take_switch(struct off_cpu *off_cpu, const void *record, const struct origin *origin,
                         bool is_gated)
{
    struct switch_record change;
    off_cpu->sees_cpus |= record_header(record).type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (!is_waiter(off_cpu, origin) || !decode_switch(record, &change))
        return;
    struct wait *wait = wait_of(off_cpu, origin->tid);
    if (is_gated)
        take_gated(off_cpu, wait, &change, origin);
    else
        take_ungated(off_cpu, wait, change.is_out, origin->time);
}

static void forget(struct off_cpu *off_cpu, uint32_t tid)
{
    const uint64_t *known = map_find(&off_cpu->threads, tid);
    if (!known)
        return;
    wait_free((struct wait *)*known);
    map_remove(&off_cpu->threads, tid);
}

void off_cpu_take_start(struct off_cpu *off_cpu, uint32_t tid)
{
    map_remove(&off_cpu->exited, tid);
    forget(off_cpu, tid);
}

/* A wait is still open if the thread woke after the recording stopped, as a signal made it do. */
void off_cpu_take_exit(struct off_cpu *off_cpu, uint32_t tid)
{
    if (off_cpu->sees_cpus)
        map_at(&off_cpu->exited, tid);
    const uint64_t *known = map_find(&off_cpu->threads, tid);
    if (known && !((struct wait *)*known)->is_open)
        forget(off_cpu, tid);
}

/* The gate stands where tacho put it, unless a later switch shows that the program moved it. */
static bool ends_open(const struct off_cpu *off_cpu, uint64_t end_ns, struct gate_position last)
{
    if (off_cpu->seen_closed_ns > last.since_ns && off_cpu->seen_closed_ns < end_ns)
        return false;
    return last.open || off_cpu->seen_open_ns > last.since_ns;
}

void off_cpu_end_all(struct off_cpu *off_cpu, uint64_t end_ns, struct gate_position last)
{
    if (!ends_open(off_cpu, end_ns, last))
        return;
    struct map_slot entry;
    for (size_t at = 0; map_next(&off_cpu->threads, &at, &entry);) {
        struct wait *wait = (struct wait *)entry.value;
        if (!wait->woke || wait->woke >= end_ns)
            end_wait(off_cpu, wait, end_ns);
    }
}

void off_cpu_forget_all(struct off_cpu *off_cpu)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(&off_cpu->threads, &at, &entry);)
        wait_free((struct wait *)entry.value);
    map_free(&off_cpu->threads);
    map_free(&off_cpu->exited);
    off_cpu->threads = off_cpu->exited = (struct map){0};
}
