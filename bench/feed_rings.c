/* feed_rings IN OUT CPUS PROCESSES THREADS: plays a recording of `--call-graph dwarf` into the
 * rings of so many make-believe CPUs, each as a thread of one of so many processes. The recorder's
 * drain, refiner and writer make OUT of it, on so many threads. Prints the number of samples, and
 * the CPU nanoseconds that the recorder has taken for each. */
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "record/drain.h"
#include "record/refiner.h"

enum {
    RING_SIZE = 4 << 20, /* as at the default rate */
    ID_BITS = 22,        /* no real task has an id beyond these, so none is read by mistake */
    TRAILER_SIZE = 24,
    WRITE_SIZE = 128 << 10,
};

static struct sampler sampler;
static struct queue queue;
static struct refiner *refiner;
static struct record_sink *sink;
static uint32_t cpus, processes;
static uint64_t fed, feeding_ns;
static struct bytes wave; /* of records, each as large as the kernel makes it */

static uint64_t cpu_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static void make_sampler(const struct perf_event_attr *attr)
{
    struct sampled_event event = {.encoding.attr = *attr, .call_graph = CALL_GRAPH_UNWIND};
    VEC_PUSH(&sampler.request.events, event);
    sampler.request.tracking.attr = *attr;
    VEC_PUSH(&sampler.described.list, {sampled_event_written_attr(&event), .name = "cpu-clock"});
    VEC_PUSH(&sampler.described.list.at->ids, 1);
    sampler.rings.nudge_fd = eventfd(0, EFD_NONBLOCK);
    for (uint32_t i = 0; i < cpus * RING_KINDS; i++)
        VEC_PUSH(&sampler.rings.list, {i % RING_KINDS, (int)i / RING_KINDS, .fd = -1,
                                       .page = NEW(struct perf_event_mmap_page),
                                       .data = allocate(RING_SIZE, 1), .size = RING_SIZE});
}

/* Feeding. */

static void write_at(struct ring *ring, uint64_t position, const uint8_t *bytes, size_t size)
{
    size_t offset = position % RING_SIZE, first = MIN(size, RING_SIZE - offset);
    memcpy((uint8_t *)ring->data + offset, bytes, first);
    memcpy((uint8_t *)ring->data, bytes + first, size - first);
}

static void add_to_word(struct ring *ring, uint64_t position, uint64_t more)
{
    *(uint64_t *)(ring->data + position % RING_SIZE) += more;
}

static uint64_t pair(uint32_t low, uint32_t high)
{
    return ((uint64_t)(high + 1) << 32 | (low + 1)) << ID_BITS;
}

/* At the pid, which the tid, the time and the CPU follow. */
static void move_origin(struct ring *ring, uint64_t at, uint32_t cpu)
{
    add_to_word(ring, at, pair(cpu % processes, cpu));
    add_to_word(ring, at + 8, cpu);
    write_at(ring, at + 16, (const uint8_t *)&(uint64_t){cpu}, sizeof(uint64_t));
}

/* The kernel writes only the valid part of a stack, but takes all the room. */
static size_t feed_sample(struct ring *ring, uint64_t at, const uint8_t *record, uint32_t cpu)
{
    const struct perf_event_attr *attr = &sampler.request.tracking.attr;
    struct perf_event_header header = record_header(record);
    struct sample sample;
    decode_sample(attr, record, &sample);
    write_at(ring, at, record, header.size);
    move_origin(ring, at + 16, cpu);
    fed++;
    if (sample.stack_size == sample.stack_room)
        return header.size;
    uint64_t more =
        MIN(attr->sample_stack_user - sample.stack_room, (uint64_t)(STACK_COPY_MAX - header.size));
    add_to_word(ring, at, more << 48);
    add_to_word(ring, at + (size_t)((const uint8_t *)sample.stack - record) - 8, more);
    write_at(ring, at + header.size + more - 8, record + header.size - 8, 8);
    return header.size + more;
}

static size_t feed_other(struct ring *ring, uint64_t at, const uint8_t *record, uint32_t cpu)
{
    struct perf_event_header header = record_header(record);
    bool is_task = header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT;
    bool is_kernel = header.type == PERF_RECORD_MMAP;
    if (cpu >= (is_kernel ? 1 : processes) ||
        !(is_task || is_kernel || header.type == PERF_RECORD_MMAP2 ||
          header.type == PERF_RECORD_COMM))
        return 0;
    write_at(ring, at, record, header.size);
    if (is_kernel)
        return header.size;
    add_to_word(ring, at + 8, pair(cpu, cpu));
    if (is_task)
        add_to_word(ring, at + 16, pair(cpu, cpu));
    move_origin(ring, at + header.size - TRAILER_SIZE, cpu);
    return header.size;
}

static __attribute__((noinline)) void feed_wave(void)
{
    uint64_t start_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t at = 0; at < wave.len; at += record_header(wave.at + at).size) {
        bool is_sample = record_header(wave.at + at).type == PERF_RECORD_SAMPLE;
        for (uint32_t cpu = 0; cpu < cpus; cpu++) {
            struct ring *ring = &sampler.rings.list.at[cpu * RING_KINDS + is_sample];
            uint64_t head = ring->page->data_head;
            head += (is_sample ? feed_sample : feed_other)(ring, head, wave.at + at, cpu);
            __atomic_store_n(&ring->page->data_head, head, __ATOMIC_RELEASE);
        }
    }
    wave.len = 0;
    feeding_ns += cpu_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    rings_nudge(&sampler.rings);
}

/* Recording. */

static bool refine_batch(void)
{
    struct batch *batch = queue_receive(&queue, clock_now_ns() + NS_PER_S);
    if (!batch)
        return true;
    bool is_last = batch->is_last;
    lookahead_show(refiner->ahead, batch);
    refiner_take(refiner, &batch->records);
    queue_done_with(&queue, batch);
    if (is_last || refiner->out.len >= WRITE_SIZE) {
        sink->append(sink, &refiner->out);
        refiner->out.len = 0;
    }
    return !is_last;
}

/* A wave fills a quarter of each ring, which is when the kernel wakes the drain. */
static void play(struct record_source *source)
{
    struct timed_record record;
    struct tacho_error error;
    size_t wave_size = 0;
    uint64_t start_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID);
    while (source->next(source, &record, &error) > 0) {
        if (record.event == NO_EVENT)
            continue;
        put_bytes(&wave, record.bytes, record_header(record.bytes).size);
        if (record_header(record.bytes).type == PERF_RECORD_SAMPLE)
            wave_size += sampler.request.tracking.attr.sample_stack_user;
        if (wave_size < RING_SIZE / 4)
            continue;
        feeding_ns += cpu_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        feed_wave();
        while (refiner->totals.kept < fed)
            refine_batch();
        wave_size = 0;
        start_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    feed_wave();
}

static int complain(const struct tacho_error *error)
{
    fprintf(stderr, "feed_rings: %s\n", error->message);
    return 1;
}

int main(int count, char **words)
{
    static struct destination destination;
    static struct record_source *source;
    static struct features early, late;
    static struct notes notes;
    struct tacho_error error;
    struct drain *drain;
    if (count != 6)
        return 2;
    cpus = (uint32_t)strtoul(words[3], NULL, 10);
    processes = (uint32_t)strtoul(words[4], NULL, 10);
    sampler.threads = strtoul(words[5], NULL, 10);
    if (reader_open(&source, words[1], &(struct reader_options){0}, &error) < 0 ||
        destination_find(&destination, words[2], &error) < 0)
        return complain(&error);
    make_sampler(&source->header.events.at->attr);
    sink = writer_new(&destination, DEFAULT_COMPRESSION_LEVEL);
    struct extra_start start = {.marks_chains = true, .host = "", .command = ""};
    if (sink->begin(sink, &sampler.described, &early, &start) < 0)
        return complain(&sink->error);
    sink->commit(sink, &notes);
    queue_init(&queue);
    refiner = refiner_new(&sampler, &(struct sample_options){0}, NULL);

    uint64_t start_ns = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (drain_start(&drain, &sampler, NULL, NULL, &queue, &error) < 0)
        return complain(&error);
    play(source);
    drain_finish(drain);
    while (refine_batch())
        continue;
    uint64_t taken_ns = cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns - feeding_ns;
    if (sink->finish(sink, &late, &(struct bytes){0}) < 0)
        return complain(&sink->error);
    printf("%lu %.0f\n", refiner->totals.kept, (double)taken_ns / (double)fed);
    return 0;
}
