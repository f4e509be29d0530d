#include "record/ring.h"

#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "event/site.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/parallel.h"

enum { CPUS_A_THREAD = 8, THREADS_MAX = 16, SAMPLES_A_RING_AWAY = 16 };

void rings_prepare_attr(struct perf_event_attr *attr)
{
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
}

/* A ring belongs to an event on tacho itself, which is never enabled. So its size is known before
 * the real events open, and it outlives whatever they measure. */
static int open_owner(int cpu, uint64_t size)
{
    struct event_site site = EVENT_SITE_SELF;
    site.cpu = cpu;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = true,
                                   .exclude_hv = true,
                                   .watermark = true,
                                   .wakeup_watermark = (uint32_t)(size / 4)};
    rings_prepare_attr(&attr);
    return event_site_open(&site, &attr, -1);
}

/* Gives -ENOBUFS where a smaller ring might do. */
static int add_ring(struct rings *rings, enum ring_kind kind, int cpu, uint64_t size)
{
    int fd = open_owner(cpu, size);
    if (fd < 0)
        return fd;
    size_t page = (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int code = errno == EPERM || errno == ENOMEM ? -ENOBUFS : -errno;
        close(fd);
        return code;
    }
    VEC_PUSH(&rings->list, {.kind = kind,
                            .cpu = cpu,
                            .fd = fd,
                            .page = (void *)memory,
                            .data = memory + page,
                            .size = size});
    return 0;
}

static int add_rings(struct rings *rings, const struct rings_wish *wish,
                     const struct ring_sizes *sizes)
{
    rings->sample_size = sizes->home.size[RING_SAMPLES];
    rings->nudge_fd = -1;
    CPUS_EACH(cpu, &wish->cpus) {
        const struct ring_tier *tier = cpus_has(&wish->home, cpu) ? &sizes->home : &sizes->away;
        for (enum ring_kind kind = 0; kind < RING_KINDS; kind++) {
            int result = add_ring(rings, kind, cpu, tier->size[kind]);
            if (result < 0)
                return result;
        }
    }
    rings->nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return rings->nudge_fd < 0 ? -errno : 0;
}

int rings_open(struct rings *rings, const struct rings_wish *wish, struct tacho_error *error)
{
    int at_home = cpus_count(&wish->home);
    struct ring_sizes sizes = ring_sizes_wished(wish->sample_size, (uint64_t)getpagesize(), at_home,
                                                cpus_count(&wish->cpus) - at_home);
    while (ring_sizes_total(&sizes) > wish->share && ring_sizes_shrink(&sizes))
        continue;
    do {
        int result = add_rings(rings, wish, &sizes);
        if (result == 0)
            return 0;
        if (result != -ENOBUFS)
            return fail_system(error, result, "cannot make the ring buffers");
        rings_close(rings);
    } while (ring_sizes_shrink(&sizes));
    error_describe(error, -ENOBUFS,
                   "the limit on locked memory leaves no room for ring buffers, which take at "
                   "least %s",
                   format_bytes((double)ring_sizes_total(&sizes)).text);
    error_remedy(error,
                 "End your other recordings, or raise `ulimit -l` or kernel.perf_event_mlock_kb.");
    return -ENOBUFS;
}

void rings_close(struct rings *rings)
{
    VEC_EACH(ring, &rings->list) {
        munmap(ring->page, (size_t)getpagesize() + ring->size);
        close(ring->fd);
    }
    if (rings->list.len)
        close_fd(&rings->nudge_fd);
    VEC_FREE(&rings->list);
    map_free(&rings->cpu_of_fd);
}

size_t rings_threads(const struct rings *rings)
{
    size_t cpus = MIN(rings->list.len / RING_KINDS / CPUS_A_THREAD, usable_cpus());
    return MIN(MAX(cpus, 1), THREADS_MAX);
}

uint32_t rings_stack_size(const struct rings *rings, int cpu, uint32_t at_home)
{
    VEC_EACH(ring, &rings->list)
        if (ring->kind == RING_SAMPLES && ring->cpu == cpu && ring->size < rings->sample_size)
            return (uint32_t)MIN(at_home, ring->size / SAMPLES_A_RING_AWAY);
    return at_home;
}

int rings_attach(struct rings *rings, enum ring_kind kind, int cpu, int event_fd,
                 struct tacho_error *error)
{
    *map_at(&rings->cpu_of_fd, (uint64_t)event_fd) = (uint64_t)cpu;
    VEC_EACH(ring, &rings->list)
        if (ring->kind == kind && ring->cpu == cpu &&
            ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0)
            return 0;
    return fail_system(error, -errno, "cannot send records to the ring of CPU %d", cpu);
}

int rings_cpu_of(const struct rings *rings, int event_fd)
{
    const uint64_t *cpu = map_find(&rings->cpu_of_fd, (uint64_t)event_fd);
    return cpu ? (int)*cpu : -1;
}

void rings_nudge(const struct rings *rings)
{
    eventfd_write(rings->nudge_fd, 1);
}

const void *ring_record(const struct ring *ring, uint64_t position, struct bytes *spare)
{
    uint64_t offset = position & (ring->size - 1), before_end = ring->size - offset;
    const uint8_t *record = ring->data + offset;
    uint64_t size = ring_record_size(ring, position);
    if (likely(size <= before_end))
        return record;
    spare->len = 0;
    VEC_RESERVE(spare, size);
    put_bytes(spare, record, before_end);
    put_bytes(spare, ring->data, size - before_end);
    return spare->at;
}
