#include "region/thread.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "region/link.h"
#include "region/process.h"
#include "region/tally.h"
#include "region/trace_writer.h"

__thread struct region_thread *region_thread __attribute__((tls_model("initial-exec")));

/* Stands in while a thread starts, and for good if it cannot. Its edges are ignored meanwhile: the
 * program's own malloc may have regions. */
static struct region_thread unavailable = {.mapping_size = 1};

/* What a forked child needs from the mapping that it will not get. */
static __thread struct {
    struct bank *bank;
    uint32_t open_calls;
} bequest __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;

static void end_thread(void *context)
{
    struct region_thread *thread = context;
    if (!thread->mapping_size)
        return;
    region_thread = &unavailable;
    if (thread->memory.mode == MODE_COUNT)
        tally_stop(thread);
    else
        trace_stop(thread);
    munmap(thread, thread->mapping_size);
    bequest.bank = NULL;
    bequest.open_calls = 0;
    region_thread = NULL; /* a later destructor may have regions too */
}

static void before_fork(void)
{
    const struct region_thread *thread = region_thread;
    if (!thread || !thread->mapping_size || thread == &unavailable)
        return;
    bequest.bank = thread->bank;
    bequest.open_calls = thread->inherited + thread->depth + thread->too_deep;
}

/* The parent's counters count the parent. */
static void in_child(void)
{
    if (bequest.bank)
        bank_close(bequest.bank);
    free(bequest.bank);
    bequest.bank = NULL;
    process_forget_parent();
}

__attribute__((destructor(101))) void thread_before_exit(void)
{
    struct region_thread *thread = region_thread;
    if (thread && thread->ready && thread->memory.mode == MODE_TRACE)
        trace_stop(thread);
    else if (thread && thread->ready && thread->whole)
        tally_pause(thread);
}

static void watch_threads(void)
{
    pthread_key_create(&exit_key, end_thread);
    pthread_atfork(before_fork, NULL, in_child);
}

/* Returns the next `size` bytes of a layout, as an offset. */
static size_t lay_out(size_t *used, size_t size)
{
    size_t offset = *used;
    *used += roundup(size, 64);
    return offset;
}

static struct region_thread *map_thread(const struct region_memory *memory)
{
    uint32_t columns = memory->mode == MODE_COUNT ? 1 + memory->event_count : 0;
    size_t frame_size = sizeof(struct region_frame) + columns * sizeof(struct frame_column),
           size = 0;
    lay_out(&size, sizeof(struct region_thread));
    size_t now = lay_out(&size, columns * sizeof(struct tacho_reading));
    size_t of_process = lay_out(&size, columns * sizeof(struct tacho_reading));
    size_t excused_from = lay_out(&size, columns * sizeof(struct counted_span));
    size_t scratch = lay_out(&size, record_size(memory));
    size_t frames = lay_out(&size, REGION_DEPTH_MAX * frame_size);

    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, size, MADV_WIPEONFORK);
    struct region_thread *thread = (struct region_thread *)bytes;
    thread->memory = *memory;
    thread->pid = getpid();
    thread->tid = gettid();
    thread->gate = LOAD(memory->header->gate);
    thread->frames = bytes + frames;
    thread->frame_size = frame_size;
    thread->columns = columns;
    thread->now = (struct tacho_reading *)(bytes + now);
    thread->of_process = (struct tacho_reading *)(bytes + of_process);
    thread->excused_from = (struct counted_span *)(bytes + excused_from);
    thread->scratch = (struct region_record *)(bytes + scratch);
    thread->mapping_size = size;
    return thread;
}

static struct region_thread *start(const struct region_memory *memory)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_threads);
    struct region_thread *thread = map_thread(memory);
    if (!thread) {
        memory_count_loss(memory, LOSS_THREAD_MEMORY);
        return NULL;
    }
    thread->inherited = bequest.open_calls;
    bequest.open_calls = 0;
    pthread_setspecific(exit_key, thread);
    if (memory->mode == MODE_COUNT)
        tally_start(thread);
    return thread;
}

struct region_thread *thread_start(bool *idle)
{
    if (region_thread && region_thread->mapping_size)
        return NULL;
    region_thread = &unavailable;
    const struct region_memory *memory = link_memory();
    struct region_thread *thread = memory ? start(memory) : NULL;
    *idle = !memory;
    if (thread || !memory)
        region_thread = thread;
    return thread;
}
