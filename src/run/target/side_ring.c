#include "run/target/side_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"

struct perf_event_attr side_event(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
}

int side_ring_map(struct side_ring *ring, int event_fd, size_t size, enum side_ring_kind kind)
{
    size_t page = (size_t)getpagesize();
    int protection = kind == SIDE_RING_OVERWRITES ? PROT_READ : PROT_READ | PROT_WRITE;
    for (size = MAX(size, page); size >= page; size /= 2) {
        uint8_t *memory = mmap(NULL, page + size, protection, MAP_SHARED, event_fd, 0);
        if (memory != MAP_FAILED) {
            *ring = (struct side_ring){(void *)memory, memory + page, size};
            return 0;
        }
    }
    return -ENOBUFS;
}

void side_ring_unmap(struct side_ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    *ring = (struct side_ring){0};
}

uint64_t side_ring_head(const struct side_ring *ring)
{
    return ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) : 0;
}

void side_ring_copy(const struct side_ring *ring, uint64_t position, void *out, size_t size)
{
    size_t offset = position & (ring->size - 1), first = MIN(size, ring->size - offset);
    memcpy(out, ring->data + offset, first);
    memcpy((uint8_t *)out + first, ring->data, size - first);
}

bool side_ring_take(struct side_ring *ring, uint64_t head, void *record, size_t size)
{
    uint64_t tail = ring->page ? ring->page->data_tail : head;
    if (tail >= head)
        return false;
    struct perf_event_header header;
    side_ring_copy(ring, tail, &header, sizeof header);
    side_ring_copy(ring, tail, record, MIN(size, header.size));
    __atomic_store_n(&ring->page->data_tail, header.size ? tail + header.size : head,
                     __ATOMIC_RELEASE);
    return true;
}
