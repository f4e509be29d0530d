#include "record/lookouts.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/priority.h"

/* Being woken takes some tens of microseconds. A lookout that does not get the CPU at once waits
 * for the end of a time slice, which takes a millisecond or so. */
#define PROMPT_NS (150 * NS_PER_US)
#define TWINS_LINGER_NS (50 * NS_PER_MS)

enum {
    OTHERS_TO_LEAVE = 256, /* samples in a row that have no Python frames */
    ECHOES_TO_MUTE = 16,
    MISSED_TO_NEED_TWINS = 4,
    UNTAKEN_MAX = 16 << 20,
    LEADING_WORDS = 10, /* a sample has its origin and its period within so many */
};

/* Its frames follow. It stands for the samples that a thread had in a row since the last. */
struct sighting_header {
    uint64_t tid, first_time, last_time;
    uint64_t serial;
    bool is_prompt, is_by_twin;
    uint64_t frame_count;
};

struct waking_event {
    int fd;
    size_t index;
    bool is_twin, is_muted;
};

struct lookout {
    struct lookouts *all;
    struct ring *ring;
    pthread_t thread;
    bool has_started;
    atomic_bool is_posted;

    /* The thread's own. */
    struct python_reader *reader;
    VEC(struct waking_event) events;
    uint32_t tid;
    bool is_bound, heeds_twins;
    uint64_t position;
    uint64_t woken_at; /* by the first sample of this look */
    unsigned others;
    unsigned echoes; /* two for each sample of the lookout itself, less one for each look */

    pthread_mutex_t lock;
    struct bytes untaken;

    /* The taker's own. */
    struct bytes taken;
    size_t taken_at;
};

struct lookouts {
    const struct sampler *sampler;
    runtime_finder *find;
    void *context;
    atomic_bool are_stopping;
    struct map by_cpu;

    /* The twins of short_tasks.h sample many times as often, and mostly in vain. So they wake the
     * lookouts only while Python threads are young enough to be sampled by them. */
    atomic_bool need_twins;
    uint64_t twin_taken_at, missed_at;
    unsigned missed;
};

/* Being woken. With O_ASYNC, an event signals each sample, and so do those that inherit from it. */

static void find_events(struct lookout *lookout, const struct fd_list *list, bool are_twins)
{
    const struct sampler *sampler = lookout->all->sampler;
    VEC_EACH(fd, &list->fds) {
        uint64_t id = 0;
        if (rings_cpu_of(&sampler->rings, *fd) != lookout->ring->cpu ||
            ioctl(*fd, PERF_EVENT_IOC_ID, &id) < 0)
            continue;
        const uint64_t *index = map_find(&sampler->event_of_id, id);
        if (index && sampler->request.events.at[*index].call_graph == CALL_GRAPH_UNWIND &&
            fcntl(*fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, (pid_t)lookout->tid}) == 0)
            VEC_PUSH(&lookout->events, {*fd, *index, .is_twin = are_twins});
    }
}

static void set_watching(struct lookout *lookout, bool watches)
{
    lookout->heeds_twins = lookout->all->need_twins;
    VEC_EACH(event, &lookout->events) {
        bool wakes = watches && !event->is_muted && (!event->is_twin || lookout->heeds_twins);
        fcntl(event->fd, F_SETFL, wakes ? O_ASYNC : 0);
    }
    lookout->ring->is_watched = watches;
    lookout->others = 0;
    rings_nudge(&lookout->all->sampler->rings);
}

/* An event that the lookout sets off itself, such as a context switch, would never let it sleep. */
static void mute(struct lookout *lookout, size_t index)
{
    VEC_EACH(event, &lookout->events)
        event->is_muted |= event->index == index;
    set_watching(lookout, true);
}

/* Looking. */

static bool find_runtime(struct lookout *lookout, const struct sighting_header *header,
                         uint32_t pid, struct python_runtime *runtime)
{
    bool is_sure = true;
    return pid && lookout->all->find(lookout->all->context, pid, runtime, &is_sure) &&
           (is_sure || python_reader_check(lookout->reader, runtime, (uint32_t)header->tid) == 0);
}

static void read_frames(struct lookout *lookout, struct sighting_header header, uint32_t pid)
{
    header.is_prompt = lookout->is_bound && clock_now_ns() - lookout->woken_at < PROMPT_NS;
    struct python_runtime runtime;
    if (!find_runtime(lookout, &header, pid, &runtime))
        return;
    struct python_frames frames = (header.is_prompt ? python_read : python_read_twice)(
        lookout->reader, &runtime, pid, (uint32_t)header.tid);
    if (frames.len) /* many programs link libpython, and never run it */
        lookout->others = 0;
    header.serial = runtime.serial;
    header.frame_count = frames.len;
    pthread_mutex_lock(&lookout->lock);
    if (lookout->untaken.len < UNTAKEN_MAX) {
        put_bytes(&lookout->untaken, &header, sizeof header);
        put_bytes(&lookout->untaken, frames.at, frames.len * sizeof *frames.at);
    }
    pthread_mutex_unlock(&lookout->lock);
}

static void decode_leading_fields(struct perf_event_attr attr, const void *record,
                                  struct sample *sample)
{
    attr.sample_type &= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    decode_sample(&attr, record, sample);
}

static bool is_by_twin(const struct lookout *lookout, const struct sample *sample)
{
    const struct short_tasks *tasks = &lookout->all->sampler->short_tasks;
    return tasks->twins.fds.len && sample->period == tasks->period;
}

/* Gives the next sample's leading fields. The drain may have taken it already, but the kernel
 * writes over it only when it has come round again. */
static bool next_sample(struct lookout *lookout, uint64_t head, struct sample *sample)
{
    const struct sampler *sampler = lookout->all->sampler;
    const struct ring *ring = lookout->ring;
    while (lookout->position < head) {
        uint64_t words[LEADING_WORDS];
        for (size_t i = 0; i < LEADING_WORDS; i++)
            memcpy(&words[i], ring->data + ((lookout->position + i * 8) & (ring->size - 1)), 8);
        struct perf_event_header header = record_header(words);
        if (ring_head(ring) - lookout->position > ring->size / 2 || !header.size)
            break;
        lookout->position += header.size;
        header.size = MIN(header.size, sizeof words);
        memcpy(words, &header, sizeof header);
        if (header.type != PERF_RECORD_SAMPLE)
            continue;
        size_t event = sampler_event_of(sampler, words);
        decode_leading_fields(sampler->request.events.at[event].encoding.attr, words, sample);
        if (is_by_twin(lookout, sample) && !lookout->heeds_twins)
            continue;
        if (sample->origin.tid == lookout->tid && (lookout->echoes += 2) >= ECHOES_TO_MUTE) {
            lookout->echoes = 0;
            mute(lookout, event);
        }
        return true;
    }
    lookout->position = head;
    return false;
}

static void look(struct lookout *lookout)
{
    const struct ring *ring = lookout->ring;
    uint64_t head = ring_head(ring);
    struct sighting_header header = {0};
    uint32_t pid = 0;
    lookout->echoes -= lookout->echoes > 0;
    for (struct sample sample; next_sample(lookout, head, &sample); lookout->others++) {
        struct origin origin = sample.origin;
        if (!header.first_time)
            lookout->woken_at = origin.time;
        if (origin.tid != header.tid || !header.first_time) {
            read_frames(lookout, header, pid);
            header =
                (struct sighting_header){origin.tid, .first_time = origin.time, .is_by_twin = true};
            pid = origin.pid;
        }
        header.last_time = origin.time;
        header.is_by_twin &= is_by_twin(lookout, &sample);
    }
    read_frames(lookout, header, pid);
    if (head - __atomic_load_n(&ring->page->data_tail, __ATOMIC_RELAXED) > ring->size / 4)
        rings_nudge(&lookout->all->sampler->rings);
}

static sigset_t waking_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGIO);
    return set;
}

static bool bind_to(int cpu)
{
    cpu_set_t *set = must_have(CPU_ALLOC(cpu + 1));
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(size, set);
    CPU_SET_S((size_t)cpu, size, set);
    bool is_bound = sched_setaffinity(0, size, set) == 0;
    CPU_FREE(set);
    return is_bound;
}

static void *lookout_main(void *context)
{
    struct lookout *lookout = context;
    lookout->tid = (uint32_t)gettid();
    priority_make_prompt();
    lookout->is_bound = bind_to(lookout->ring->cpu);
    find_events(lookout, &lookout->all->sampler->fds[RING_SAMPLES], false);
    find_events(lookout, &lookout->all->sampler->short_tasks.twins, true);
    for (sigset_t signal = waking_signal(); !lookout->all->are_stopping;
         sigwaitinfo(&signal, NULL)) {
        if (lookout->is_posted && !lookout->ring->is_watched) {
            lookout->position = ring_head(lookout->ring);
            set_watching(lookout, true);
        }
        look(lookout);
        if (lookout->ring->is_watched && lookout->heeds_twins != lookout->all->need_twins)
            set_watching(lookout, true);
        if (lookout->others > OTHERS_TO_LEAVE) {
            set_watching(lookout, false);
            lookout->is_posted = false;
        }
    }
    set_watching(lookout, false);
    return NULL;
}

/* The taker's side. */

struct lookouts *lookouts_new(const struct sampler *sampler, runtime_finder *find, void *context)
{
    struct lookouts *lookouts = NEW(struct lookouts);
    *lookouts = (struct lookouts){sampler, find, .context = context};
    VEC_EACH(ring, &sampler->rings.list) {
        if (ring->kind != RING_SAMPLES)
            continue;
        struct lookout *lookout = NEW(struct lookout);
        *lookout =
            (struct lookout){lookouts, ring, .reader = python_reader_new(&python_live_access)};
        pthread_mutex_init(&lookout->lock, NULL);
        *map_at(&lookouts->by_cpu, (uint64_t)ring->cpu) = (uintptr_t)lookout;
    }
    return lookouts;
}

static struct lookout *next_lookout(const struct lookouts *lookouts, size_t *at)
{
    struct map_slot entry;
    return map_next(&lookouts->by_cpu, at, &entry) ? (struct lookout *)entry.value : NULL;
}

static struct lookout *lookout_on(const struct lookouts *lookouts, uint32_t cpu)
{
    const uint64_t *found = map_find(&lookouts->by_cpu, cpu);
    return found ? (struct lookout *)*found : NULL;
}

static void post(struct lookout *lookout)
{
    if (!lookout || atomic_exchange(&lookout->is_posted, true))
        return;
    if (lookout->has_started) {
        pthread_kill(lookout->thread, SIGIO);
        return;
    }
    sigset_t signal = waking_signal(), before;
    pthread_sigmask(SIG_BLOCK, &signal, &before);
    lookout->has_started = pthread_create(&lookout->thread, NULL, lookout_main, lookout) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (lookout->has_started)
        pthread_setname_np(lookout->thread, "tacho-lookout");
}

void lookouts_post(struct lookouts *lookouts, uint32_t cpu)
{
    if (cpu != NO_ID) {
        post(lookout_on(lookouts, cpu));
        return;
    }
    struct lookout *lookout;
    for (size_t at = 0; (lookout = next_lookout(lookouts, &at));)
        post(lookout);
}

/* NULL if there is none for now. */
static const struct sighting_header *first_untaken(struct lookout *lookout)
{
    if (lookout->taken_at == lookout->taken.len) {
        struct bytes emptied = lookout->taken;
        emptied.len = lookout->taken_at = 0;
        pthread_mutex_lock(&lookout->lock);
        lookout->taken = lookout->untaken;
        lookout->untaken = emptied;
        pthread_mutex_unlock(&lookout->lock);
    }
    return lookout->taken.len ? (const void *)(lookout->taken.at + lookout->taken_at) : NULL;
}

static void wake_all(struct lookouts *lookouts)
{
    struct lookout *lookout;
    for (size_t at = 0; (lookout = next_lookout(lookouts, &at));)
        if (lookout->has_started)
            pthread_kill(lookout->thread, SIGIO);
}

/* A sample that the watch did not see may be a twin's. */
static void count_missed(struct lookouts *lookouts, uint64_t time)
{
    lookouts->missed = time - lookouts->missed_at < TWINS_LINGER_NS ? lookouts->missed + 1 : 1;
    lookouts->missed_at = time;
    if (lookouts->missed < MISSED_TO_NEED_TWINS || !lookouts->sampler->short_tasks.twins.fds.len)
        return;
    lookouts->twin_taken_at = time;
    if (!atomic_exchange(&lookouts->need_twins, true))
        wake_all(lookouts);
}

bool lookouts_take(struct lookouts *lookouts, const struct origin *sample,
                   struct sighting *sighting)
{
    struct lookout *lookout = lookout_on(lookouts, sample->cpu);
    const struct sighting_header *header = NULL;
    while (lookout && (header = first_untaken(lookout)) && header->last_time < sample->time)
        lookout->taken_at += sizeof *header + header->frame_count * sizeof(struct python_frame);
    if (!header || header->tid != sample->tid || header->first_time > sample->time) {
        if (lookout && lookout->ring->is_watched)
            count_missed(lookouts, sample->time);
        return false;
    }
    if (header->is_by_twin)
        lookouts->twin_taken_at = sample->time;
    else if (sample->time - lookouts->twin_taken_at > TWINS_LINGER_NS)
        lookouts->need_twins = false;
    *sighting = (struct sighting){
        header->serial,
        header->is_prompt,
        {(const void *)(header + 1), header->frame_count},
    };
    return true;
}

void lookouts_stop(struct lookouts *lookouts)
{
    lookouts->are_stopping = true;
    wake_all(lookouts);
    struct lookout *lookout;
    for (size_t at = 0; (lookout = next_lookout(lookouts, &at)); lookout->has_started = false)
        if (lookout->has_started)
            pthread_join(lookout->thread, NULL);
}

void lookouts_free(struct lookouts *lookouts)
{
    lookouts_stop(lookouts);
    struct lookout *lookout;
    for (size_t at = 0; (lookout = next_lookout(lookouts, &at));) {
        python_reader_free(lookout->reader);
        VEC_FREE(&lookout->events);
        VEC_FREE(&lookout->untaken);
        VEC_FREE(&lookout->taken);
        pthread_mutex_destroy(&lookout->lock);
        free(lookout);
    }
    map_free(&lookouts->by_cpu);
    free(lookouts);
}
