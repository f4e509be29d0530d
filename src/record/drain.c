#include "record/drain.h"

#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "perfdata/encode.h"
#include "perfdata/extras.h"
#include "record/held_calls.h"
#include "record/priority.h"
#include "record/ring_merge.h"

enum {
    BACKLOG_LEAST = 96 << 20,
    BACKLOG_A_CPU = 2 << 20, /* one pass over a big machine's rings would fill the least */
    CUT_STACK_SIZE = 1024,
    BATCHES_A_THREAD = 2, /* that fill up before their stacks are copied */
};

/* The eighths of the greatest backlog at which each thing is given up. */
enum pressure { FOR_WHOLE_STACKS = 4, FOR_ANY_STACK = 5, FOR_SAMPLES = 7, FOR_ANYTHING = 8 };

/* Passes come quickly at first: a program's files and memory can be read only while it lives. */
#define FIRST_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_PAUSE_NS (40 * NS_PER_MS)
/* A lookout that is kept from running cannot say that its ring is filling. */
#define WATCHED_PAUSE_NS (10 * NS_PER_MS)
/* /proc tells of a blocked thread only while it waits, and of a waker only while it lives. */
#define WAITS_PAUSE_NS (3 * NS_PER_MS)

/* A sample that has its place in a batch, but is still in its ring. */
struct stack_copy {
    const struct ring_entry *entry;
    uint8_t *to;
    uint64_t most, period;
};

struct filled_batch {
    struct batch *batch;
    size_t copies_end;
};

struct drain {
    struct sampler *sampler;
    struct channel *channel;
    struct open_calls *open_calls;
    struct queue *queue;
    struct batch *batch;
    pthread_t thread;
    sem_t running;
    int stop_fd;
    struct crew *crew;
    struct ring_merge *merge;
    VEC(struct stack_copy) copies;
    VEC(struct filled_batch) filled;
    size_t backlog_max; /* in batches */
    uint64_t time;      /* of the last record taken */
    uint64_t untold;    /* losses that no LOST record has yet */
    struct drain_losses losses;
    struct held_calls held;
    uint64_t open_ns; /* the gate's last, as of the edges drained */
    uint64_t last_pass_ns;
    VEC(struct recorded_edge) edges;
    bool region_is_named[REGIONS_MAX];
    struct bytes spare;
};

/* Batches. */

static bool has_room(const struct drain *drain, enum pressure pressure)
{
    size_t backlog = atomic_load_explicit(&drain->queue->backlog, memory_order_relaxed);
    return backlog + drain->filled.len < drain->backlog_max * pressure / FOR_ANYTHING;
}

static void set_period(const struct drain *drain, void *record, uint64_t period)
{
    if (period)
        encode_other_period(record, &drain->sampler->request.events.at->encoding.attr, period);
}

/* Those of a filled batch, or past them those of the one being filled. */
static void copy_stacks(void *context, size_t batch)
{
    const struct drain *drain = context;
    struct bytes spare = {0};
    size_t end = batch < drain->filled.len ? drain->filled.at[batch].copies_end : drain->copies.len;
    for (size_t i = batch ? drain->filled.at[batch - 1].copies_end : 0; i < end; i++) {
        const struct stack_copy *copy = &drain->copies.at[i];
        const struct ring_entry *entry = copy->entry;
        const void *record = ring_record(entry->ring, entry->position, &spare);
        struct sample sample;
        decode_sample(&drain->sampler->request.events.at[entry->event].encoding.attr, record,
                      &sample);
        encode_with_less_stack(&(struct bytes){copy->to, .capacity = entry->size}, record, &sample,
                               copy->most);
        set_period(drain, copy->to, copy->period);
    }
    VEC_FREE(&spare);
}

/* Finishes with all that was taken from the rings, and sends the batches that are full. */
static void settle(struct drain *drain)
{
    size_t last_end = drain->filled.len ? drain->filled.at[drain->filled.len - 1].copies_end : 0;
    if (drain->copies.len)
        crew_run(drain->crew, drain->filled.len + (drain->copies.len > last_end), copy_stacks,
                 drain);
    ring_merge_release(drain->merge);
    VEC_EACH(filled, &drain->filled)
        queue_send(drain->queue, filled->batch);
    drain->filled.len = drain->copies.len = 0;
}

static void close_batch(struct drain *drain)
{
    VEC_PUSH(&drain->filled, {drain->batch, drain->copies.len});
    drain->batch = queue_empty_batch(drain->queue);
}

static struct bytes *room_for_record(struct drain *drain)
{
    if (drain->batch->records.len >= BATCH_SIZE)
        close_batch(drain);
    return &drain->batch->records;
}

/* One record. */

static void tell_losses(struct drain *drain)
{
    struct origin origin = sampler_origin(drain->sampler, 0);
    origin.time = drain->time;
    encode_lost(room_for_record(drain), &drain->sampler->request.tracking.attr, &origin,
                drain->untold);
    drain->untold = 0;
}

static const void *record_of(struct drain *drain, const struct ring_entry *entry)
{
    return ring_record(entry->ring, entry->position, &drain->spare);
}

static void put_sample_with_stack(struct drain *drain, const struct ring_entry *entry,
                                  uint64_t period)
{
    uint64_t most = has_room(drain, FOR_WHOLE_STACKS) ? STACK_COPY_MAX
                    : has_room(drain, FOR_ANY_STACK)  ? CUT_STACK_SIZE
                                                      : 0;
    drain->losses.cut_stacks += entry->stack_size > most;
    uint64_t room = less_stack_room(entry->stack_size, entry->stack_room, most);
    size_t size = entry->size - entry->stack_room + room - (room ? 0 : sizeof(uint64_t));
    VEC_PUSH(&drain->copies, {entry, put_room(room_for_record(drain), size), most, period});
}

static void put_record(struct drain *drain, const struct ring_entry *entry, uint64_t period)
{
    if (entry->stack_room) {
        put_sample_with_stack(drain, entry, period);
        return;
    }
    void *to = put_room(room_for_record(drain), entry->size);
    set_period(drain, memcpy(to, record_of(drain, entry), entry->size), period);
}

/* False for a sample to drop. Sets `period` for one of the first event that is kept. */
static bool weigh_for_short_tasks(struct drain *drain, const struct ring_entry *entry,
                                  uint64_t *period)
{
    struct short_tasks *tasks = &drain->sampler->short_tasks;
    const struct sampled_event *events = drain->sampler->request.events.at;
    if (entry->type != PERF_RECORD_SAMPLE) {
        short_tasks_follow(tasks, record_of(drain, entry));
        return true;
    }
    if (!tasks->twins.fds.len || events[entry->event].listed != events->listed)
        return true;
    *period = short_tasks_weigh(tasks, entry->tid, entry->period);
    return *period || !entry->period;
}

static void follow_held_calls(struct drain *drain, const struct ring_entry *entry)
{
    struct task_record task;
    struct comm_record comm;
    if (entry->type == PERF_RECORD_SAMPLE)
        held_calls_see_thread(&drain->held, entry->tid, entry->time);
    else if (entry->type == PERF_RECORD_EXIT && decode_task(record_of(drain, entry), &task))
        held_calls_end_thread(&drain->held, task.tid, entry->time);
    else if (entry->type == PERF_RECORD_COMM && decode_comm(record_of(drain, entry), &comm) &&
             comm.is_exec)
        held_calls_end_thread(&drain->held, comm.tid, entry->time);
}

static void take_record(struct drain *drain, const struct ring_entry *entry)
{
    enum ring_kind kind = entry->ring->kind;
    uint64_t period = 0;
    if (unlikely(drain->held.threads.len))
        follow_held_calls(drain, entry);
    if (!weigh_for_short_tasks(drain, entry, &period))
        return;
    bool fits = has_room(drain, kind == RING_SAMPLES ? FOR_SAMPLES : FOR_ANYTHING);
    struct lost_record lost;
    if (entry->type == PERF_RECORD_LOST && decode_lost(record_of(drain, entry), &lost)) {
        drain->losses.in_kernel[kind] += lost.count;
        drain->untold += lost.count;
    } else if (entry->type == PERF_RECORD_LOST_SAMPLES &&
               decode_lost(record_of(drain, entry), &lost)) {
        drain->losses.in_hardware += lost.count;
        if (fits)
            put_record(drain, entry, 0);
        else
            drain->untold += lost.count;
    } else if (!fits) {
        drain->losses.in_queue[kind]++;
        drain->untold++;
    } else {
        if (drain->untold)
            tell_losses(drain);
        put_record(drain, entry, period);
    }
}

static void take_records_until(struct drain *drain, uint64_t until)
{
    size_t filled_max = 1 + (drain->sampler->threads - 1) * BATCHES_A_THREAD;
    ring_merge_look(drain->merge);
    for (const struct ring_entry *entry; (entry = ring_merge_next(drain->merge, until));) {
        drain->time = entry->time;
        take_record(drain, entry);
        if (drain->filled.len >= filled_max)
            settle(drain);
    }
    /* While the worker is busy, a batch might as well fill up. */
    if (drain->batch->records.len && drain->queue->backlog < 4)
        close_batch(drain);
    settle(drain);
}

/* Regions. */

static_assert((int)REGIONS_MAX <= (int)RECORDED_REGIONS_MAX, "the format must hold every region");

static void put_edges(struct drain *drain, const struct region_edge *edges, size_t count)
{
    static const enum recorded_edge_kind kinds[] = {
        [EDGE_BEGIN] = RECORDED_BEGIN, [EDGE_END] = RECORDED_END, [EDGE_GAP] = RECORDED_GAP};
    drain->edges.len = 0;
    for (const struct region_edge *edge = edges; edge < edges + count; edge++)
        VEC_PUSH(&drain->edges, {edge->time_ns, (uint32_t)edge->pid, (uint32_t)edge->tid,
                                 edge->region, kinds[edge->kind]});
    extra_put_edges(room_for_record(drain), drain->edges.at, count);
}

static void take_edges(void *context, const struct region_edge *edges, size_t count)
{
    struct drain *drain = context;
    for (size_t i = 0; i < count; i++) {
        if (edges[i].kind == EDGE_GAP || drain->region_is_named[edges[i].region])
            continue;
        char name[REGION_NAME_MAX + 1];
        channel_region_name(drain->channel, edges[i].region, name);
        extra_put_region(room_for_record(drain), &(struct extra_region){edges[i].region, name});
        drain->region_is_named[edges[i].region] = true;
    }
    open_calls_take(drain->open_calls, edges, count);
    put_edges(drain, edges, count);
}

/* Edges that are left with the program make it note a gap. */
static void drain_edges(struct drain *drain, bool last)
{
    if (!drain->channel || (!last && !has_room(drain, FOR_WHOLE_STACKS)))
        return;
    drain->open_ns = channel_last_open_ns(drain->channel);
    channel_drain(drain->channel, held_calls_take, &drain->held);
}

/* The thread. */

/* Whatever led to a record is complete before that record is made. So once a record has been
 * seen, a second look finds all that the records up to its time depend on. */
static void make_pass(struct drain *drain)
{
    uint64_t began_ns = clock_now_ns(), until = ring_merge_look(drain->merge);
    drain_edges(drain, false);
    if (drain->held.threads.len)
        held_calls_settle(&drain->held, drain->last_pass_ns, drain->open_ns);
    take_records_until(drain, until);
    drain->last_pass_ns = began_ns;
    if (!drain->batch->records.len)
        drain->queue->sent_until_ns = began_ns;
}

/* Says whether any ring is left to its lookout. */
static bool choose_polled_rings(const struct rings *rings, struct pollfd *polled)
{
    bool any = false;
    VEC_EACH(ring, &rings->list) {
        bool is_watched = ring->is_watched;
        *polled++ = (struct pollfd){.fd = is_watched ? -1 : ring->fd, .events = POLLIN};
        any |= is_watched;
    }
    return any;
}

static void *drain_main(void *context)
{
    struct drain *drain = context;
    priority_make_prompt();
    sem_post(&drain->running);
    const struct rings *rings = &drain->sampler->rings;
    enum { STOP, NUDGE, FIRST_RING };
    struct pollfd *polled = allocate(FIRST_RING + rings->list.len, sizeof *polled);
    polled[STOP] = (struct pollfd){.fd = drain->stop_fd, .events = POLLIN};
    polled[NUDGE] = (struct pollfd){.fd = rings->nudge_fd, .events = POLLIN};

    for (uint64_t pause = FIRST_PAUSE_NS;; pause = MIN(pause + pause / 4, LONGEST_PAUSE_NS)) {
        if (choose_polled_rings(rings, polled + FIRST_RING))
            pause = MIN(pause, WATCHED_PAUSE_NS);
        if (drain->sampler->follows_waits)
            pause = MIN(pause, WAITS_PAUSE_NS);
        struct timespec timeout = timespec_from_ns(pause);
        if (ppoll(polled, FIRST_RING + rings->list.len, &timeout, NULL) > 0 && polled[STOP].revents)
            break;
        if (polled[NUDGE].revents)
            eventfd_read(rings->nudge_fd, &(eventfd_t){0});
        make_pass(drain);
    }
    free(polled);
    return NULL;
}

static void drain_free(struct drain *drain)
{
    close(drain->stop_fd);
    sem_destroy(&drain->running);
    ring_merge_free(drain->merge);
    crew_free(drain->crew);
    VEC_FREE(&drain->spare);
    VEC_FREE(&drain->copies);
    VEC_FREE(&drain->filled);
    VEC_FREE(&drain->edges);
    held_calls_free(&drain->held);
    free(drain);
}

int drain_start(struct drain **out, struct sampler *sampler, struct channel *channel,
                struct open_calls *open_calls, struct queue *queue, struct tacho_error *error)
{
    int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0)
        return fail_system(error, -errno, "cannot start to read the rings");
    struct drain *drain = NEW(struct drain);
    drain->sampler = sampler;
    drain->channel = channel;
    drain->open_calls = open_calls;
    drain->held = (struct held_calls){take_edges, .context = drain};
    drain->queue = queue;
    drain->stop_fd = stop_fd;
    drain->batch = queue_empty_batch(queue);
    drain->crew = crew_new(sampler->threads, "tacho-drain");
    drain->merge = ring_merge_new(sampler, drain->crew);
    drain->backlog_max =
        MAX(BACKLOG_LEAST, sampler->rings.list.len / RING_KINDS * BACKLOG_A_CPU) / BATCH_SIZE;
    sem_init(&drain->running, 0, 0);
    int code = pthread_create(&drain->thread, NULL, drain_main, drain);
    if (code) {
        queue_send(queue, drain->batch);
        drain_free(drain);
        return fail_system(error, -code, "cannot start a thread to read the rings");
    }
    pthread_setname_np(drain->thread, "tacho-drain");
    /* On a busy machine, the rings could fill before it has run for long enough to gain priority.
     */
    TEMP_FAILURE_RETRY(sem_wait(&drain->running));
    *out = drain;
    return 0;
}

/* The kernel tells of losses only ahead of the next record that fits, so never of the last. */
static void count_last_losses(struct drain *drain)
{
    for (enum ring_kind kind = 0; kind < RING_KINDS; kind++) {
        uint64_t *told = &drain->losses.in_kernel[kind];
        uint64_t total = sampler_lost(drain->sampler, kind);
        if (kind == RING_SAMPLES)
            *told -= MIN(*told, short_tasks_lost_in_vain(&drain->sampler->short_tasks));
        total = MAX(total, *told);
        drain->untold += total - *told;
        *told = total;
    }
    if (drain->untold)
        tell_losses(drain);
}

struct drain_losses drain_finish(struct drain *drain)
{
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain_edges(drain, true);
    held_calls_settle(&drain->held, drain->last_pass_ns, drain->open_ns);
    take_records_until(drain, UINT64_MAX);
    held_calls_settle(&drain->held, UINT64_MAX, drain->open_ns);
    count_last_losses(drain);
    settle(drain);
    drain->batch->is_last = true;
    queue_send(drain->queue, drain->batch);

    struct drain_losses losses = drain->losses;
    losses.rings_had_room = !ring_merge_was_crowded(drain->merge);
    drain_free(drain);
    return losses;
}
