#include "region/recipes.h"

#include <sys/ioctl.h>

#include "base/file.h"
#include "region/guest.h"

struct recipe_opening {
    struct bank *bank;
    const struct region_memory *memory;
    struct event_site site;
    int leader;
};

static int set_filter(const struct region_memory *memory, const struct shared_recipe *recipe,
                      int fd)
{
    if (recipe->attr.type != PERF_TYPE_TRACEPOINT || recipe->role.event >= REGION_EVENTS_MAX)
        return 0;
    const char *filter = memory->header->filters[recipe->role.event];
    return *filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0 ? -errno : 0;
}

static int open_recipe(struct recipe_opening *o, struct shared_recipe *recipe)
{
    struct counter_role role = recipe->role;
    bool in_range = role.event < o->memory->event_count || role.event == NOT_IN_SET;
    if (!in_range || (o->leader < 0 && !role.leads) || recipe->attr.read_format != BANK_READ_FORMAT)
        return -EINVAL;
    int fd = event_site_open(&o->site, &recipe->attr, role.leads ? -1 : o->leader);
    if (fd < 0)
        return fd;
    o->leader = role.leads ? fd : o->leader;
    return bank_add(o->bank, fd, role) ? set_filter(o->memory, recipe, fd) : -ENOMEM;
}

int recipes_open_own(struct bank *bank, const struct region_memory *memory)
{
    const struct shared_header *header = memory->header;
    struct recipe_opening opening = {bank, memory, guest_site(), -1};
    int result = 0;
    for (uint32_t i = 0; result == 0 && i < MIN(header->recipe_count, RECIPES_MAX); i++) {
        struct shared_recipe recipe = header->recipes[i];
        result = open_recipe(&opening, &recipe);
    }
    if (result == 0)
        bank_map_pages(bank);
    return result;
}

static int open_inherited(struct recipe_opening opening, bool threads_only)
{
    const struct shared_header *header = opening.memory->header;
    int result = 0;
    for (uint32_t i = 0; result == 0 && i < MIN(header->recipe_count, RECIPES_MAX); i++) {
        struct shared_recipe recipe = header->recipes[i];
        /* A pinned copy that finds no counter in a new thread drops out of the sum unseen. */
        recipe.attr.pinned &= recipe.role.share == SHARE_CLOCK;
        recipe.attr.inherit_thread = threads_only;
        result = open_recipe(&opening, &recipe);
    }
    return result;
}

int recipes_open_inherited(struct bank *bank, const struct region_memory *memory, pid_t tid)
{
    struct recipe_opening opening = {bank, memory, guest_site(), -1};
    opening.site.tid = tid;
    opening.site.inherit = true;
    int apart = event_site_set_apart(tid), result = open_inherited(opening, true);
    /* Before Linux 5.13, child processes cannot be left out. */
    if (result == -EINVAL && !bank->counters.len)
        result = open_inherited(opening, false);
    close_fd(&apart);
    return result;
}

int recipes_open_package(struct bank *bank, const struct region_memory *memory)
{
    const struct shared_header *header = memory->header;
    struct recipe_opening opening = {bank, memory, guest_site(), -1};
    int result = header->package_recipe_count > PACKAGE_RECIPES_MAX ? -E2BIG : 0;
    opening.site.tid = -1;
    for (uint32_t i = 0; result == 0 && i < header->package_recipe_count; i++) {
        struct shared_recipe recipe = header->package_recipes[i % PACKAGE_RECIPES_MAX];
        opening.site.cpu = recipe.cpu;
        result = open_recipe(&opening, &recipe);
    }
    return result;
}
