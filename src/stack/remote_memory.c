#include "stack/remote_memory.h"

#include <errno.h>

enum { BLOCK_BYTES = 512, BLOCKS_MAX = 1024 }; /* the second is the kernel's limit for one call */

enum { SPENT_MAX = 4 << 20, LEAST_COST = 32 };

static int by_address(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void fetch_used(struct remote_memory *memory)
{
    VEC_SORT(&memory->used, by_address);
    memory->wanted.len = 0;
    uint64_t end = 0;
    VEC_EACH(block, &memory->used) {
        if (!memory->wanted.len || *block != end)
            VEC_PUSH(&memory->wanted, {(void *)*block, 0});
        memory->wanted.at[memory->wanted.len - 1].iov_len += BLOCK_BYTES;
        end = *block + BLOCK_BYTES;
    }
    struct iovec to = {memory->blocks.at, memory->used.len * BLOCK_BYTES};
    ssize_t size = memory->gather(memory->tid, to, memory->wanted.at, memory->wanted.len);
    for (ssize_t i = 0; i < size / BLOCK_BYTES; i++, memory->blocks.len += BLOCK_BYTES)
        *map_at(&memory->place_of_block, memory->used.at[i]) = memory->blocks.len;
}

void remote_visit(struct remote_memory *memory, uint32_t tid)
{
    map_clear(&memory->place_of_block);
    memory->blocks.len = memory->spent = 0;
    memory->failure = 0;
    if (tid == memory->tid && memory->used.len)
        fetch_used(memory);
    memory->tid = tid;
    memory->used.len = 0;
}

static bool read_directly(struct remote_memory *memory, uint64_t address, void *bytes, size_t size)
{
    memory->spent += MAX(size, BLOCK_BYTES);
    ssize_t count = memory->gather(memory->tid, (struct iovec){bytes, size},
                                   &(struct iovec){(void *)address, size}, 1);
    if (count != (ssize_t)size && !memory->failure)
        memory->failure = count < 0 ? (int)count : -EFAULT;
    return count == (ssize_t)size;
}

/* NULL if it cannot be read, or there is no room to keep it. */
static const uint8_t *block_at(struct remote_memory *memory, uint64_t address)
{
    uint64_t *place = map_find(&memory->place_of_block, address);
    if (!place) {
        size_t end = memory->blocks.len;
        if (end == (size_t)BLOCKS_MAX * BLOCK_BYTES)
            return NULL;
        if (!read_directly(memory, address, put_room(&memory->blocks, BLOCK_BYTES), BLOCK_BYTES)) {
            memory->blocks.len = end;
            return NULL;
        }
        place = map_at(&memory->place_of_block, address);
        *place = end;
    }
    if (!(*place & 1))
        VEC_PUSH(&memory->used, address);
    *place |= 1;
    return memory->blocks.at + *place - 1;
}

void remote_read(struct remote_memory *memory, uint64_t address, void *bytes, size_t size)
{
    uint8_t *to = bytes;
    if ((memory->spent += LEAST_COST) > SPENT_MAX)
        memory->failure = -E2BIG;
    while (size && size <= BLOCK_BYTES && !memory->failure) {
        size_t skipped = address % BLOCK_BYTES, part = MIN(size, BLOCK_BYTES - skipped);
        const uint8_t *block = block_at(memory, address - skipped);
        if (!block)
            break;
        to = mempcpy(to, block + skipped, part);
        address += part;
        size -= part;
    }
    if (size && (memory->failure || !read_directly(memory, address, to, size)))
        memset(to, 0, size);
}

void remote_memory_free(struct remote_memory *memory)
{
    VEC_FREE(&memory->blocks);
    map_free(&memory->place_of_block);
    VEC_FREE(&memory->used);
    VEC_FREE(&memory->wanted);
}
