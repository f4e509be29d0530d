#include "record/drain.h"

#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "perfdata/encode.h"
#include "perfdata/extras.h"
#include "record/priority.h"

/* The backlog, in batches, at which each thing is given up. */
enum {
    BACKLOG_MAX = (96 << 20) / BATCH_SIZE,
    BACKLOG_FOR_SAMPLES = BACKLOG_MAX * 7 / 8,
    BACKLOG_FOR_ANY_STACK = BACKLOG_MAX * 5 / 8,
    BACKLOG_FOR_WHOLE_STACKS = BACKLOG_MAX / 2,
    CUT_STACK_SIZE = 1024,
};

/* Passes come quickly at first: a program's files and memory can be read only while it lives. */
#define FIRST_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_PAUSE_NS (40 * NS_PER_MS)
/* A lookout that is kept from running cannot say that its ring is filling. */
#define WATCHED_PAUSE_NS (10 * NS_PER_MS)
/* /proc tells of a blocked thread only while it waits, and of a waker only while it lives. */
#define WAITS_PAUSE_NS (3 * NS_PER_MS)

/* A ring with records to take, and the time of its next. */
struct drained_ring {
    struct ring *ring;
    uint64_t head, time;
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
    VEC(struct drained_ring) heap; /* the earliest first */
    uint64_t time;                 /* of the last record taken */
    uint64_t untold;               /* losses that no LOST record has yet */
    struct drain_losses losses;
    VEC(struct recorded_edge) edges;
    bool region_is_named[REGIONS_MAX];
    uint64_t spare[RECORD_SIZE_MAX / sizeof(uint64_t) + 1];
};

static void send_batch(struct drain *drain)
{
    queue_send(drain->queue, drain->batch);
    drain->batch = queue_empty_batch(drain->queue);
}

static struct bytes *room_for_record(struct drain *drain)
{
    if (drain->batch->records.len >= BATCH_SIZE)
        send_batch(drain);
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

static bool take_sample_with_stack(struct drain *drain, const void *record, size_t backlog)
{
    size_t event = sampler_event_of(drain->sampler, record);
    const struct perf_event_attr *attr = &drain->sampler->request.events.at[event].encoding.attr;
    struct sample sample;
    if (!attr->sample_stack_user || !decode_sample(attr, record, &sample) || !sample.stack)
        return false;
    uint64_t most = backlog < BACKLOG_FOR_WHOLE_STACKS ? STACK_COPY_MAX
                    : backlog < BACKLOG_FOR_ANY_STACK  ? CUT_STACK_SIZE
                                                       : 0;
    drain->losses.cut_stacks += sample.stack_size > most;
    encode_with_less_stack(room_for_record(drain), record, &sample, most);
    return true;
}

/* False for a sample to drop. Sets `period` for one of the first event that is kept. */
static bool weigh_for_short_tasks(struct drain *drain, const void *record, uint64_t *period)
{
    struct short_tasks *tasks = &drain->sampler->short_tasks;
    if (!tasks->twins.fds.len || record_header(record).type != PERF_RECORD_SAMPLE) {
        short_tasks_follow(tasks, record);
        return true;
    }
    const struct sampled_event *events = drain->sampler->request.events.at;
    const struct sampled_event *event = &events[sampler_event_of(drain->sampler, record)];
    struct sample sample;
    if (event->listed != events->listed || !decode_sample(&event->encoding.attr, record, &sample))
        return true;
    *period = short_tasks_weigh(tasks, sample.origin.tid, sample.period);
    return *period || !sample.period;
}

static void put_record(struct drain *drain, const void *record, size_t backlog, uint64_t period)
{
    struct perf_event_header header = record_header(record);
    struct bytes *out = room_for_record(drain);
    size_t start = out->len;
    if (header.type != PERF_RECORD_SAMPLE || !take_sample_with_stack(drain, record, backlog))
        put_bytes(out, record, header.size);
    if (period)
        encode_other_period(out->at + start, &drain->sampler->request.events.at->encoding.attr,
                            period);
}

static void take_record(struct drain *drain, enum ring_kind kind, const void *record)
{
    struct perf_event_header header = record_header(record);
    uint64_t period = 0;
    if (!weigh_for_short_tasks(drain, record, &period))
        return;
    size_t backlog = atomic_load_explicit(&drain->queue->backlog, memory_order_relaxed);
    bool has_room = backlog < (kind == RING_SAMPLES ? BACKLOG_FOR_SAMPLES : BACKLOG_MAX);
    struct lost_record lost;
    if (header.type == PERF_RECORD_LOST && decode_lost(record, &lost)) {
        drain->losses.in_kernel[kind] += lost.count;
        drain->untold += lost.count;
    } else if (header.type == PERF_RECORD_LOST_SAMPLES && decode_lost(record, &lost)) {
        drain->losses.in_hardware += lost.count;
        if (has_room)
            put_bytes(room_for_record(drain), record, header.size);
        else
            drain->untold += lost.count;
    } else if (!has_room) {
        drain->losses.in_queue[kind]++;
        drain->untold++;
    } else {
        if (drain->untold)
            tell_losses(drain);
        put_record(drain, record, backlog, period);
    }
}

/* Merging the rings. */

static uint64_t time_at(struct drain *drain, const struct ring *ring, uint64_t position)
{
    /* Every sample has its time in the same place, and every other record too. */
    const struct sample_request *request = &drain->sampler->request;
    struct origin origin;
    decode_origin(&request->events.at[0].encoding.attr, ring_record(ring, position, drain->spare),
                  &origin);
    return origin.time;
}

static uint64_t latest_time(struct drain *drain)
{
    uint64_t latest = 0;
    VEC_EACH(ring, &drain->sampler->rings.list) {
        uint64_t head = ring_head(ring), last = ring->tail;
        for (uint64_t at = ring->tail; at != head; at += ring_record_size(ring, at))
            last = at;
        if (last != head)
            latest = MAX(latest, time_at(drain, ring, last));
    }
    return latest;
}

static void sift_down(struct drain *drain, size_t at)
{
    struct drained_ring *heap = drain->heap.at;
    for (size_t child; (child = 2 * at + 1) < drain->heap.len; at = child) {
        child += child + 1 < drain->heap.len && heap[child + 1].time < heap[child].time;
        if (heap[at].time <= heap[child].time)
            break;
        struct drained_ring moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void take_records_until(struct drain *drain, uint64_t until)
{
    drain->heap.len = 0;
    VEC_EACH(ring, &drain->sampler->rings.list) {
        uint64_t head = ring_head(ring);
        if (head != ring->tail)
            VEC_PUSH(&drain->heap, {ring, head, time_at(drain, ring, ring->tail)});
    }
    for (size_t at = drain->heap.len / 2; at-- > 0;)
        sift_down(drain, at);

    for (struct drained_ring *first = drain->heap.at; drain->heap.len && first->time <= until;) {
        struct ring *ring = first->ring;
        drain->time = first->time;
        take_record(drain, ring->kind, ring_record(ring, ring->tail, drain->spare));
        ring->tail += ring_record_size(ring, ring->tail);
        ring_release(ring);
        if (ring->tail == first->head)
            *first = drain->heap.at[--drain->heap.len];
        else
            first->time = time_at(drain, ring, ring->tail);
        sift_down(drain, 0);
    }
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
    if (drain->channel && (last || drain->queue->backlog < BACKLOG_FOR_WHOLE_STACKS))
        channel_drain(drain->channel, take_edges, drain);
}

/* The thread. */

/* Whatever led to a record is complete before that record is made. So once a record has been
 * seen, a second look finds all that the records up to its time depend on. */
static void make_pass(struct drain *drain)
{
    uint64_t began_ns = clock_now_ns(), until = latest_time(drain);
    drain_edges(drain, false);
    take_records_until(drain, until);
    /* While the worker is busy, a batch might as well fill up. */
    if (drain->batch->records.len && drain->queue->backlog < 4)
        send_batch(drain);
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
    drain->queue = queue;
    drain->stop_fd = stop_fd;
    drain->batch = queue_empty_batch(queue);
    sem_init(&drain->running, 0, 0);
    int code = pthread_create(&drain->thread, NULL, drain_main, drain);
    if (code) {
        queue_send(queue, drain->batch);
        close(stop_fd);
        free(drain);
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
    take_records_until(drain, UINT64_MAX);
    count_last_losses(drain);
    drain->batch->is_last = true;
    queue_send(drain->queue, drain->batch);

    struct drain_losses losses = drain->losses;
    close(drain->stop_fd);
    sem_destroy(&drain->running);
    VEC_FREE(&drain->heap);
    VEC_FREE(&drain->edges);
    free(drain);
    return losses;
}
