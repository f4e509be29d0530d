#include "profile/latency.h"

#include "base/text.h"
#include "perfdata/fields.h"
#include "replay/time_of_day.h"

#define RUNNING UINT64_MAX

/* The bits of prev_state above these only say that a runnable thread was preempted. */
enum { SLEEPING_STATES = 0xff };

struct scheduler_event {
    struct trace_layout layout;
    const struct trace_field *woken;
    const struct trace_field *left, *left_state, *next, *next_comm;
};

struct latency_reader {
    struct latencies *latencies;
    const struct filter *filter;
    struct replay *replay;
    VEC(struct scheduler_event) events;
    struct map place_of_tid; /* plus 1 */
    struct map ready_since;  /* by tid: a time, RUNNING, or 0 while it sleeps */
    struct map pid_of_tid;
    bool has_run_queue, has_switches, has_wakeups;
};

static bool is_wanted(const struct filter *filter, struct named_thread thread, struct delay delay)
{
    return (!filter->tids.len || map_find(&filter->tids, thread.tid)) &&
           (!filter->cpus || cpus_has(filter->cpus, (int)delay.cpu)) &&
           (!filter->comms.texts.len || name_list_has(&filter->comms, thread.comm)) &&
           delay.length >= filter->min_wait_ns;
}

static void add_delay(struct latency_reader *reader, struct named_thread named, struct delay delay)
{
    if (!is_wanted(reader->filter, named, delay))
        return;
    uint64_t *place = map_at(&reader->place_of_tid, named.tid);
    if (!*place) {
        VEC_PUSH(&reader->latencies->threads, {.tid = named.tid});
        *place = reader->latencies->threads.len;
    }
    struct thread_latency *thread = &reader->latencies->threads.at[*place - 1];
    if (!thread->comm || !text_equal(thread->comm, named.comm)) {
        free(thread->comm);
        thread->comm = text_copy(named.comm);
    }
    thread->pid = named.pid;
    thread->count++;
    thread->total_ns += delay.length;
    for (size_t i = 0; i < LONGEST_DELAYS; i++) {
        struct delay held = thread->longest[i];
        if (held.length >= delay.length)
            continue;
        thread->longest[i] = delay;
        delay = held;
    }
}

static struct scheduler_event describe(struct latency_reader *reader,
                                       const struct recorded_event *recorded)
{
    struct scheduler_event event = {.layout =
                                        trace_layout_of(replay_header(reader->replay), recorded)};
    if (text_starts_with(recorded->name, "sched:sched_wak"))
        event.woken = trace_layout_find(&event.layout, "pid");
    event.left = trace_layout_find(&event.layout, "prev_pid");
    event.left_state = trace_layout_find(&event.layout, "prev_state");
    event.next_comm = trace_layout_find(&event.layout, "next_comm");
    if (event.left && event.left_state && event.next_comm)
        event.next = trace_layout_find(&event.layout, "next_pid");
    reader->has_wakeups |= event.woken != NULL;
    reader->has_switches |= event.next != NULL;
    reader->has_run_queue |= event_role(recorded).state == THREAD_RUNNABLE;
    return event;
}

static void describe_new_events(struct latency_reader *reader)
{
    const struct header *header = replay_header(reader->replay);
    VEC_RESERVE(&reader->events, header->events.len + 1);
    while (reader->events.len < header->events.len) {
        struct scheduler_event event = describe(reader, &header->events.at[reader->events.len]);
        VEC_PUSH(&reader->events, event);
    }
}

static void take_switch(struct latency_reader *reader, const struct scheduler_event *event,
                        const struct sample *sample)
{
    uint64_t time = sample->origin.time;
    bool sleeps = trace_field_number(event->left_state, sample->raw) & SLEEPING_STATES;
    *map_at(&reader->ready_since, trace_field_number(event->left, sample->raw)) = sleeps ? 0 : time;
    *map_at(&reader->pid_of_tid, sample->origin.tid) = sample->origin.pid;

    uint32_t tid = (uint32_t)trace_field_number(event->next, sample->raw);
    uint64_t *ready = map_at(&reader->ready_since, tid), since = *ready;
    *ready = RUNNING;
    if (!tid || !since || since > time)
        return;
    const uint64_t *pid = map_find(&reader->pid_of_tid, tid);
    char *comm = trace_field_text(event->next_comm, sample->raw);
    add_delay(reader, (struct named_thread){pid ? (uint32_t)*pid : NO_ID, tid, .comm = comm},
              (struct delay){since, time - since, sample->origin.cpu});
    free(comm);
}

static void take_sample(struct latency_reader *reader, const struct replayed_sample *replayed)
{
    const struct sample *sample = replayed->sample;
    describe_new_events(reader);
    const struct scheduler_event *event = &reader->events.at[replayed->event_number];
    if (replayed->state == THREAD_RUNNABLE) {
        add_delay(reader, *replay_thread(reader->replay, replayed->thread),
                  (struct delay){replayed->start, sample->period, sample->origin.cpu});
    } else if (event->next && !reader->has_run_queue) {
        take_switch(reader, event, sample);
    } else if (event->woken) {
        uint64_t *ready =
            map_at(&reader->ready_since, trace_field_number(event->woken, sample->raw));
        *ready = *ready ?: sample->origin.time;
    }
}

static int longest_delay_first(const void *a, const void *b)
{
    const struct thread_latency *x = a, *y = b;
    return COMPARE(y->longest->length, x->longest->length) ?: COMPARE(x->tid, y->tid);
}

static int check_events(const struct latency_reader *reader, struct tacho_error *error)
{
    if (reader->has_switches && !reader->has_wakeups && !reader->has_run_queue)
        notes_add(replay_notes(reader->replay), NOTE_INCOMPLETE, "no-wakeups",
                  "Only the delays of preempted threads are here: record sched:sched_waking too.");
    if (reader->has_run_queue || reader->has_switches)
        return 0;
    error_describe(error, -ENODATA, "%s does not say when threads waited for a CPU",
                   replay_summary(reader->replay).name);
    error_remedy(error, "Record with `tacho sched record` or `tacho record --off-cpu`.");
    return -ENODATA;
}

int latencies_read(struct latencies *latencies, struct replay *replay, const struct filter *filter,
                   struct tacho_error *error)
{
    struct latency_reader reader = {latencies, filter, .replay = replay};
    int status;
    for (const struct replayed_sample *sample; (status = replay_next(replay, &sample, error)) > 0;)
        take_sample(&reader, sample);
    describe_new_events(&reader);
    status = status ?: check_events(&reader, error);
    latencies->is_dated = time_of_day_offset(replay_header(replay), &latencies->day_offset);
    VEC_SORT(&latencies->threads, longest_delay_first);

    VEC_EACH(event, &reader.events)
        trace_layout_free(&event->layout);
    VEC_FREE(&reader.events);
    map_free(&reader.place_of_tid);
    map_free(&reader.ready_since);
    map_free(&reader.pid_of_tid);
    return status;
}

void latencies_free(struct latencies *latencies)
{
    VEC_EACH(thread, &latencies->threads)
        free(thread->comm);
    VEC_FREE(&latencies->threads);
}
