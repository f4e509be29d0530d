/* The public calls by which a program reads its own regions. */
#include <string.h>
#include <tacho/region_counts.h>

#include "region/link.h"
#include "region/names.h"
#include "region/record.h"
#include "region/standalone.h"
#include "region/tally.h"

int tacho_regions_are_measured(void)
{
    return link_memory() != NULL;
}

int tacho_regions_start(const char *events, struct tacho_error *error)
{
    return events ? link_start(events, error) : fail_with(error, -EINVAL, "no events were given");
}

static const struct region_memory *counting_memory(void)
{
    const struct region_memory *memory = link_memory();
    return memory && memory->mode == MODE_COUNT ? memory : NULL;
}

int tacho_regions_describe(size_t event, struct tacho_event_info *info)
{
    const struct region_memory *memory = counting_memory();
    if (!memory)
        return -ENODATA;
    if (event >= events_held(memory))
        return -ERANGE;
    const struct shared_event *shared = &memory->header->events[event];
    *info = (struct tacho_event_info){.name = shared->name,
                                      .unit = shared->unit,
                                      .scale = shared->scale,
                                      .failure = standalone_failure(event)};
    return 0;
}

static void describe(const struct region_memory *memory, const struct region_record *record,
                     struct tacho_region_info *info)
{
    if (info)
        *info = (struct tacho_region_info){.name = memory->header->names[record->region].text,
                                           .pid = record->pid,
                                           .tid = record->tid,
                                           .calls = ACQUIRE(record->calls),
                                           .wall_ns = LOAD(record->tallies[0].inclusive.raw),
                                           .open = LOAD(record->open)};
}

static void take_readings(const struct region_memory *memory, const struct region_record *record,
                          struct tacho_reading *readings, size_t count)
{
    for (size_t i = 0; i < MIN(count, events_held(memory)); i++)
        readings[i] = record_count(memory, record, i, memory->header->events[i].how).inclusive;
}

/* The calling thread's, or NULL. */
static struct region_record *own_record(const char *name)
{
    const struct region_thread *thread = region_thread;
    if (!name || !thread || !thread->ready || thread->memory.mode != MODE_COUNT)
        return NULL;
    uint32_t region = name_find(&thread->memory, name, thread->known, thread->known_count);
    return region == NO_REGION ? NULL : record_at(&thread->memory, thread->known[region] - 1);
}

static int why_absent(void)
{
    return counting_memory() ? -ENOENT : -ENODATA;
}

int tacho_region_read(const char *name, struct tacho_region_info *info,
                      struct tacho_reading *readings, size_t count)
{
    const struct region_record *record = own_record(name);
    if (!record)
        return why_absent();
    describe(&region_thread->memory, record, info);
    take_readings(&region_thread->memory, record, readings, count);
    return 0;
}

int tacho_region_peek(const char *name, struct tacho_region_info *info,
                      struct tacho_reading *readings, size_t count)
{
    const struct region_record *record = own_record(name);
    if (!record || !record->open)
        return why_absent();
    struct region_thread *thread = region_thread;
    uint32_t depth = thread->depth - 1;
    while (depth && frame_at(thread, depth)->record != record)
        depth--;
    thread_enter(thread);
    const struct region_record *call = tally_peek(thread, frame_at(thread, depth), count > 0);
    describe(&thread->memory, record, info);
    if (info)
        info->wall_ns = call->tallies[0].inclusive.raw;
    take_readings(&thread->memory, call, readings, count);
    thread_leave(thread);
    return 0;
}

int tacho_region_reset(const char *name)
{
    struct region_record *record = own_record(name);
    if (!record)
        return why_absent();
    if (record->open)
        return -EBUSY;
    tally_clear(region_thread, record);
    return 0;
}

int tacho_regions_next(size_t *cursor, struct tacho_region_info *info,
                       struct tacho_reading *readings, size_t count)
{
    const struct region_memory *memory = counting_memory();
    if (!memory)
        return -ENODATA;
    while (*cursor < MIN(LOAD(memory->header->records_used), record_capacity(memory))) {
        const struct region_record *record = record_at(memory, (*cursor)++);
        if (ACQUIRE(record->seal) && record->region < REGIONS_MAX) {
            describe(memory, record, info);
            take_readings(memory, record, readings, count);
            return 0;
        }
    }
    return -ERANGE;
}

int tacho_regions_pause(void)
{
    struct region_thread *thread = region_thread;
    if (!thread || !thread->ready || thread->memory.mode != MODE_COUNT)
        return 0;
    if (thread->depth)
        return -EBUSY;
    thread_enter(thread);
    tally_pause(thread);
    thread_leave(thread);
    return 0;
}
