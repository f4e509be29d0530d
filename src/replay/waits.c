#include "replay/waits.h"

#include <strings.h>

#include "base/text.h"
#include "symbol/binary.h"

enum wait_reading wait_reading_for_event(const char *name)
{
    if (name && strcasecmp(name, WALL_TIME_EVENT) == 0)
        return WAITS_IN_WALL_TIME;
    return name && (strcasecmp(name, WAKEUP_EVENT) == 0 || strcasecmp(name, UNSAMPLED_EVENT) == 0)
               ? WAITS_AS_RECORDED
               : WAITS_CHARGED;
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

struct event_role event_role(const struct recorded_event *event)
{
    static const char *const names[THREAD_STATES] = {[THREAD_ON_CPU] = UNSAMPLED_EVENT,
                                                     [THREAD_RUNNABLE] = RUN_QUEUE_EVENT,
                                                     [THREAD_BLOCKED] = OFF_CPU_EVENT};
    if (is_software(&event->attr, PERF_COUNT_SW_CONTEXT_SWITCHES))
        for (enum sched_state state = THREAD_ON_CPU; state < THREAD_STATES; state++)
            if (text_equal(event->name, names[state]))
                return (struct event_role){state, .is_stretch = true};
    return (struct event_role){.is_wakeup = event->attr.type == PERF_TYPE_TRACEPOINT &&
                                            text_equal(event->name, WAKEUP_EVENT)};
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->sample_period && (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
                                   is_software(attr, PERF_COUNT_SW_TASK_CLOCK));
}

static bool is_cycles_at_a_rate(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && attr->freq && attr->sample_freq &&
           (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

/* Without a clock, the samples of cycles will do, on every type of core. */
void wait_reader_update(struct wait_reader *reader, const struct header *header)
{
    reader->roles.len = 0;
    reader->clock = NO_EVENT;
    VEC_EACH(event, &header->events) {
        struct event_role role = event_role(event);
        if (reader->clock == NO_EVENT && is_clock(&event->attr))
            reader->clock = (uint32_t)reader->roles.len;
        reader->has_waits |= role.state == THREAD_BLOCKED;
        reader->has_run_queue |= role.state == THREAD_RUNNABLE;
        reader->has_wakeups |= role.is_wakeup;
        VEC_PUSH(&reader->roles, role);
    }
    for (size_t i = 0; reader->has_waits && i < header->events.len; i++)
        if (reader->clock == NO_EVENT ? is_cycles_at_a_rate(&header->events.at[i].attr)
                                      : i == reader->clock) {
            reader->roles.at[i].state = THREAD_ON_CPU;
            reader->has_cpu_time = true;
        }
}

/* Wakers. */

enum wakeup_cause { CAUSE_UNASKED, CAUSE_UNTOLD, CAUSE_TIMER, CAUSE_THREAD, CAUSE_INTERRUPT };

static enum wakeup_cause cause_at(const struct location *location)
{
    static const struct {
        const char *function;
        enum wakeup_cause cause;
    } signs[] = {
        {"hrtimer_wakeup", CAUSE_TIMER},
        {"__hrtimer_run_queues", CAUSE_TIMER},
        {"hrtimer_interrupt", CAUSE_TIMER},
        {"process_timeout", CAUSE_TIMER},
        {"call_timer_fn", CAUSE_TIMER},
        /* The sender of a packet on loopback delivers it too, in a soft interrupt of its own. */
        {"__local_bh_enable_ip", CAUSE_THREAD},
        {"__irq_exit_rcu", CAUSE_INTERRUPT},
        {"irq_exit_rcu", CAUSE_INTERRUPT},
    };
    struct function function;
    if (location->binary && binary_function(location->binary, location->offset, &function))
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (text_equal(function.name, signs[i].function))
                return signs[i].cause;
    return CAUSE_UNTOLD;
}

/* The thread that an interrupt broke into has nothing to do with it. */
static enum wakeup_cause cause_of(struct wait_reader *reader, const struct sample *sample,
                                  const struct chain *chain, const struct interner *locations)
{
    uint8_t flags = wakeup_flags(sample->raw);
    if (!(flags & (WAKEUP_IN_HARD_INTERRUPT | WAKEUP_IN_SOFT_INTERRUPT)))
        return CAUSE_THREAD;
    for (uint32_t i = 0; i < chain->depth && chain->frames[i].context == CONTEXT_KERNEL; i++) {
        uint64_t *cause = map_at(&reader->causes, chain->frames[i].location);
        *cause = *cause ?: cause_at(location_at(locations, chain->frames[i].location));
        if (*cause == CAUSE_THREAD && flags & WAKEUP_IN_HARD_INTERRUPT)
            break;
        if (*cause != CAUSE_UNTOLD)
            return (enum wakeup_cause)(*cause);
    }
    return CAUSE_INTERRUPT;
}

void wait_reader_take_wakeup(struct wait_reader *reader, const struct sample *sample,
                             const struct chain *chain, const struct interner *locations,
                             const struct named_thread *thread)
{
    enum wakeup_cause cause = cause_of(reader, sample, chain, locations);
    reader->woken_at = sample->origin.time;
    if (cause != CAUSE_THREAD) {
        reader->waker =
            (struct waker){cause == CAUSE_TIMER ? WAKER_TIMER : WAKER_INTERRUPT, .tid = NO_ID};
        return;
    }
    reader->frames.len = 0;
    for (uint32_t i = frames_below_user(chain); i < chain->depth; i++)
        VEC_PUSH(&reader->frames, chain->frames[i]);
    reader->waker = thread->tid == NO_ID /* it is at the very end of its exit */
                        ? (struct waker){.tid = NO_ID}
                        : (struct waker){thread->comm, thread->tid, reader->frames.at,
                                         (uint32_t)reader->frames.len};
}

struct waker wait_reader_waker(struct wait_reader *reader, const struct sample *sample)
{
    bool is_its_own = reader->woken_at && reader->woken_at == sample->origin.time;
    reader->woken_at = 0;
    if (sample->misc & MISC_WAIT_GOES_ON)
        return (struct waker){WAKER_NONE, .tid = NO_ID};
    return is_its_own ? reader->waker : (struct waker){.tid = NO_ID};
}

/* Waits in several parts. */

static uint64_t moment_key(uint32_t tid, uint64_t time)
{
    return hash_u64(time) ^ tid;
}

void wait_reader_take_beginning(struct wait_reader *reader, const struct extra_wait_began *wait)
{
    uint64_t *began = map_at(&reader->beginnings, moment_key(wait->tid, wait->time));
    *began = MIN(*began ?: UINT64_MAX, wait->began);
}

uint64_t wait_reader_beginning(struct wait_reader *reader, const struct origin *origin,
                               uint64_t start)
{
    uint64_t key = moment_key(origin->tid, origin->time);
    const uint64_t *known = map_find(&reader->beginnings, key);
    if (!known)
        return start;
    start = MIN(*known, start);
    map_remove(&reader->beginnings, key);
    return start;
}

void cut_waits_add(struct cut_waits *waits, uint32_t tid, struct whole_wait wait)
{
    uint64_t *slot = map_at(&waits->by_beginning, moment_key(tid, wait.began));
    *slot = *slot ?: (uintptr_t)NEW(struct whole_wait);
    struct whole_wait *known = (struct whole_wait *)*slot;
    const char *name = wait.waker.name;
    if (name)
        name = interned_text(&waits->waker_names, intern(&waits->waker_names, name));
    if (wait.end > known->end)
        *known = (struct whole_wait){wait.began, wait.end, {name, .tid = wait.waker.tid}};
}

void cut_waits_complete(const struct cut_waits *waits, uint32_t tid, struct whole_wait *wait)
{
    const uint64_t *known = map_find(&waits->by_beginning, moment_key(tid, wait->began));
    if (known && ((const struct whole_wait *)*known)->end > wait->end)
        *wait = *(const struct whole_wait *)*known;
}

void cut_waits_free(struct cut_waits *waits)
{
    MAP_EACH(struct whole_wait, wait, &waits->by_beginning)
        free(wait);
    map_free(&waits->by_beginning);
    interner_free(&waits->waker_names);
}

void wait_reader_free(struct wait_reader *reader)
{
    map_free(&reader->beginnings);
    VEC_FREE(&reader->roles);
    VEC_FREE(&reader->frames);
    map_free(&reader->causes);
}
