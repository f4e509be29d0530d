/* The memory of regions, which the measured program can overwrite. The input is a list of writes,
 * each a 32-bit offset and a 64-bit word. */
#include <stdio.h>

#include "base/cursor.h"
#include "fuzz.h"
#include "region/memory.h"
#include "region/names.h"
#include "region/result_json.h"
#include "region/trace.h"

enum { SIZE = sizeof(struct shared_header) + 16 * CHUNK_SIZE, WRITE_SIZE = 12 };

static struct region_memory memory;
static struct counter_set *set;
static struct trace_reader reader;
static FILE *nowhere;

static void set_up(void)
{
    struct counter_set_options options = {.sites = &EVENT_SITE_SELF, .site_count = 1};
    nowhere = fopen("/dev/null", "w");
    memory.size = SIZE;
    memory.header = aligned_alloc(CHUNK_SIZE, SIZE); /* on the heap, where ASan guards its ends */
    if (counter_set_open_text(&set, "task-clock,page-faults,duration_time", &options, NULL) < 0)
        abort();
}

static void overwrite(struct cursor writes)
{
    while (writes.left >= WRITE_SIZE) {
        size_t word = take_u32(&writes) % SIZE / sizeof(uint64_t);
        ((uint64_t *)memory.header)[word] = take_u64(&writes);
    }
}

static void check_edges(void *context UNUSED, const struct region_edge *edges, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char name[REGION_NAME_MAX + 1];
        name_copy(&memory, edges[i].region, name);
        if (edges[i].region >= REGIONS_MAX || edges[i].kind > EDGE_GAP ||
            strlen(name) > REGION_NAME_MAX)
            abort();
    }
}

static void check_snapshot(void)
{
    struct region_snapshot snapshot;
    if (region_snapshot_take(&snapshot, &memory, set) < 0)
        abort();
    VEC_EACH(thread, &snapshot.threads)
        if (!thread->calls || thread->wall.min > thread->wall.max ||
            strlen(thread->comm) >= sizeof thread->comm)
            abort();
    standalone_result_write(
        &(struct standalone_result){.rank.rank = -1, .set = set, .snapshot = &snapshot}, nowhere);
    region_snapshot_free(&snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!set)
        set_up();
    memset(memory.header, 0, SIZE);
    memset(reader.drained, 0, sizeof reader.drained);
    memory_prepare(&memory, MODE_COUNT, set, true);

    /* In two steps, since the reader of edges remembers what it has seen. */
    struct cursor writes = cursor_over(data, size);
    overwrite(take_cursor(&writes, size / WRITE_SIZE * 3 / 4 * WRITE_SIZE));
    trace_drain(&reader, &memory, check_edges, NULL);
    overwrite(writes);
    trace_drain(&reader, &memory, check_edges, NULL);
    check_snapshot();
    return 0;
}
