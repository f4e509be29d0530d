#include "record/ring_sizes.h"

#include "base/macros.h"

enum { TRACKING_SIZE_USUAL = 64 << 10, TRACKING_SIZE_MAX = 1 << 20, PARTS_OF_PHYSICAL = 16 };

static uint64_t tracking_size_for(uint64_t sample_size, uint64_t page)
{
    uint64_t size = MAX(sample_size / 8, MIN(4 * sample_size, TRACKING_SIZE_USUAL));
    return MAX(MIN(size, TRACKING_SIZE_MAX), page);
}

struct ring_sizes ring_sizes_wished(uint64_t sample_size, uint64_t page, int home_cpus,
                                    int away_cpus)
{
    struct ring_sizes sizes = {page,
                               .home.size = {tracking_size_for(sample_size, page), sample_size}};
    sizes.away = sizes.home;
    sizes.home.cpus = (uint64_t)home_cpus;
    sizes.away.cpus = (uint64_t)away_cpus;
    return sizes;
}

static uint64_t for_one_cpu(const struct ring_tier *tier, uint64_t page)
{
    return tier->size[RING_TRACKING] + tier->size[RING_SAMPLES] + RING_KINDS * page;
}

static uint64_t for_tier(const struct ring_tier *tier, uint64_t page)
{
    return tier->cpus * for_one_cpu(tier, page);
}

uint64_t ring_sizes_total(const struct ring_sizes *sizes)
{
    return for_tier(&sizes->home, sizes->page) + for_tier(&sizes->away, sizes->page);
}

static bool shrink_tier(struct ring_tier *tier, uint64_t page)
{
    uint64_t *samples = &tier->size[RING_SAMPLES], *tracking = &tier->size[RING_TRACKING];
    if (!tier->cpus || MAX(*samples, *tracking) == page)
        return false;
    bool can_spare = *tracking > MAX(MAX(*samples / 16, TRACKING_SIZE_USUAL), page);
    *(can_spare || *tracking >= *samples ? tracking : samples) /= 2;
    return true;
}

/* The rings away from home get less than half of all, unless they are as small as can be. */
bool ring_sizes_shrink(struct ring_sizes *sizes)
{
    uint64_t page = sizes->page;
    bool is_away_first = for_tier(&sizes->away, page) >= for_tier(&sizes->home, page) / 2 ||
                         for_one_cpu(&sizes->away, page) >= for_one_cpu(&sizes->home, page);
    return (is_away_first && shrink_tier(&sizes->away, page)) || shrink_tier(&sizes->home, page) ||
           shrink_tier(&sizes->away, page);
}

/* The kernel charges the user first. So the last to start has its own limit and little else. */
uint64_t ring_memory_share(const struct ring_memory *memory, uint64_t recorders)
{
    uint64_t own = MIN(memory->for_process, memory->physical);
    uint64_t lockable = MAX(own, (memory->for_user + own) / recorders);
    return MIN(lockable, memory->physical / PARTS_OF_PHYSICAL / recorders);
}
