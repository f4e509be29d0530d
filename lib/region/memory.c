#include "region/memory.h"

#include <stdio.h>
#include <sys/mman.h>

#include "event/open.h"

int memory_map(struct region_memory *memory, int fd, size_t size)
{
    int flags = MAP_SHARED | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    madvise(bytes, size, MADV_DONTDUMP);
    *memory = (struct region_memory){.header = bytes, .size = size};
    return 0;
}

void memory_unmap(struct region_memory *memory)
{
    if (memory->header)
        munmap(memory->header, memory->size);
    memory->header = NULL;
}

static void share_recipes(struct shared_header *header, const struct counter_set *set, bool may_pin)
{
    size_t count;
    const struct counter_recipe *recipes = counter_set_recipes(set, &count);
    struct shared_recipe *leader = NULL;
    bool leads = false;
    for (size_t i = 0; i < count && header->recipe_count < RECIPES_MAX; i++) {
        struct counter_role role = recipes[i].role;
        bool pins = may_pin && recipes[i].may_be_pinned;
        if (role.share == SHARE_CLOCK && pins)
            continue;
        if (role.share == SHARE_CLOCK && 2 * header->event_count <= REGION_EVENTS_MAX)
            header->split_at = (uint16_t)header->event_count;
        leads |= role.leads;
        if (role.event != NOT_IN_SET &&
            (role.event >= header->event_count || !counter_set_info(set, role.event)->open))
            continue;
        role.leads = leads;
        leads = false;
        struct shared_recipe *shared = &header->recipes[header->recipe_count++];
        shared->role = role;
        shared->attr = recipes[i].attr;
        leader = role.leads ? shared : leader;
        if (pins && leader)
            leader->attr.pinned = header->regions_come_first = true;
    }
    header->event_count += header->split_at;
}

/* With too many, the count tells the program so. */
static void share_package_recipes(struct shared_header *header, const struct counter_set *set)
{
    size_t count;
    const struct counter_recipe *recipes = counter_set_package_recipes(set, &count);
    bool leads = false;
    for (size_t i = 0; i < count; i++) {
        struct counter_role role = recipes[i].role;
        leads |= role.leads;
        if (role.event >= header->event_count || !counter_set_info(set, role.event)->open)
            continue;
        role.leads = leads;
        leads = false;
        header->package_events |= UINT64_C(1) << role.event;
        if (header->package_recipe_count++ < PACKAGE_RECIPES_MAX)
            header->package_recipes[header->package_recipe_count - 1] =
                (struct shared_recipe){role, recipes[i].cpu, .attr = recipes[i].attr};
    }
}

static bool follows_threads(const struct counter_set *set, size_t event)
{
    size_t count;
    const struct counter_recipe *recipes = counter_set_recipes(set, &count);
    for (size_t i = 0; i < count; i++)
        if (recipes[i].role.event == event)
            return true;
    return false;
}

struct region_event region_event_of(const struct counter_set *set, size_t event)
{
    const struct counter_info *info = counter_set_info(set, event);
    if (info->tool == TOOL_DURATION_TIME)
        return (struct region_event){.source = SOURCE_WALL_TIME};
    if (info->failure)
        return (struct region_event){.status = event_failure_status(info->failure->code)};
    if (info->open && info->shared)
        return (struct region_event){.source = SOURCE_PACKAGE, .flags = TACHO_READING_SHARED};
    if (info->tool != TOOL_NONE || (info->open && !follows_threads(set, event)))
        return (struct region_event){.status = TACHO_UNSUPPORTED};
    if (!info->open)
        return (struct region_event){.status = TACHO_NOT_COUNTED};
    return (struct region_event){.source = SOURCE_TASK,
                                 .flags = (info->core_types ? TACHO_READING_SOME_CORE_TYPES : 0) |
                                          (info->user_only ? TACHO_READING_USER_ONLY : 0)};
}

static void share_events(struct shared_header *header, const struct counter_set *set)
{
    header->event_count = (uint32_t)MIN(counter_set_size(set), REGION_EVENTS_MAX);
    for (size_t i = 0; i < header->event_count; i++) {
        const struct counter_info *info = counter_set_info(set, i);
        struct shared_event *shared = &header->events[i];
        snprintf(shared->name, sizeof shared->name, "%s", info->name);
        snprintf(shared->unit, sizeof shared->unit, "%s", info->unit);
        if (info->filter)
            snprintf(header->filters[i], sizeof header->filters[i], "%s", info->filter);
        shared->scale = info->scale;
        shared->how = region_event_of(set, i);
    }
}

void memory_prepare(struct region_memory *memory, enum region_mode mode,
                    const struct counter_set *set, bool set_may_yield)
{
    struct shared_header *header = memory->header;
    header->magic = MEMORY_MAGIC;
    header->mode = mode;
    if (set) {
        share_events(header, set);
        share_package_recipes(header, set);
        share_recipes(header, set, set_may_yield);
    }
    memory_take_layout(memory);
}

void memory_take_layout(struct region_memory *memory)
{
    const struct shared_header *header = memory->header;
    memory->mode = header->mode;
    memory->event_count = MIN(header->event_count, REGION_EVENTS_MAX);
    memory->package_events = header->package_events;
    memory->split_at = MIN(header->split_at, memory->event_count / 2);
    memory->regions_come_first = header->regions_come_first;
}

void memory_move_gate(const struct region_memory *memory, bool open)
{
    uint64_t gate = LOAD(memory->header->gate);
    if (gate_is_open(gate) == open)
        return;
    uint64_t moved = (clock_now_ns() - gate / 2) * 2 + !open;
    /* If this fails, another thread has just made the same move. */
    __atomic_compare_exchange_n(&memory->header->gate, &gate, moved, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

bool memory_is_overwritten(const struct region_memory *memory)
{
    const struct shared_header *header = memory->header;
    for (enum loss loss = 0; loss < LOSS_KINDS; loss++)
        if (LOAD(header->losses[loss]) >> 56) /* one a nanosecond, for years */
            return true;
    return LOAD(header->magic) != MEMORY_MAGIC || LOAD(header->mode) != memory->mode;
}
