#include "count/set.h"

#include <string.h>

#include "count/set_private.h"
#include "event/open.h"

void counter_set_close(struct counter_set *set)
{
    if (!set)
        return;
    for (size_t site = 0; site < set->site_count; site++)
        bank_close(&set->banks[site]);
    VEC_FREE(&set->absent);
    VEC_FREE(&set->leaders);
    VEC_FREE(&set->recipes);
    VEC_FREE(&set->package_recipes);
    VEC_FREE(&set->notes);
    arena_free(&set->arena);
    free(set);
}

size_t counter_set_size(const struct counter_set *set)
{
    return set->event_count;
}

const struct counter_info *counter_set_info(const struct counter_set *set, size_t event)
{
    return &set->events[event];
}

unsigned counter_set_passes(const struct counter_set *set)
{
    return set->passes;
}

bool counter_set_fits_at_once(const struct counter_set *set)
{
    return set->fits_at_once;
}

const struct note *counter_set_note(const struct counter_set *set, size_t index)
{
    return index < set->notes.len ? &set->notes.at[index] : NULL;
}

int counter_set_leader(const struct counter_set *set, size_t index, bool *cpu_wide)
{
    if (index >= set->leaders.len)
        return -1;
    *cpu_wide = set->leaders.at[index].cpu_wide;
    return set->leaders.at[index].fd;
}

const struct counter_recipe *counter_set_recipes(const struct counter_set *set, size_t *count)
{
    *count = set->recipes.len;
    return set->recipes.at;
}

const struct counter_recipe *counter_set_package_recipes(const struct counter_set *set,
                                                         size_t *count)
{
    *count = set->package_recipes.len;
    return set->package_recipes.at;
}

int counter_set_switch(const struct counter_set *set, bool on)
{
    int result = 0;
    for (size_t site = 0; site < set->site_count; site++) {
        int switched = bank_switch(&set->banks[site], on);
        result = switched < 0 ? switched : result;
    }
    return result;
}

static void mark_absent(const struct counter_set *set, struct tacho_reading *readings)
{
    VEC_EACH(event, &set->absent) {
        const struct tacho_error *failure = set->events[*event].failure;
        readings[*event] = (struct tacho_reading){
            .status = failure ? event_failure_status(failure->code) : TACHO_NOT_COUNTED};
    }
}

static int read_sites(const struct counter_set *set, size_t first, size_t count,
                      struct tacho_reading *readings)
{
    int result = 0;
    memset(readings, 0, set->event_count * sizeof *readings);
    for (size_t site = first; site < first + count; site++) {
        int read = bank_accumulate(&set->banks[site], readings);
        result = read < 0 ? read : result;
    }
    mark_absent(set, readings);
    return result;
}

const struct bank *counter_set_bank(const struct counter_set *set, size_t site)
{
    return &set->banks[site];
}

const struct bank *counter_set_sole_bank(const struct counter_set *set)
{
    return set->site_count == 1 && !set->absent.len ? set->banks : NULL;
}

int counter_set_read(const struct counter_set *set, struct tacho_reading *readings)
{
    return read_sites(set, 0, set->site_count, readings);
}

int counter_set_read_site(const struct counter_set *set, size_t site,
                          struct tacho_reading *readings)
{
    return read_sites(set, site, 1, readings);
}

enum tacho_read_path counter_set_read_path(const struct counter_set *set, size_t event)
{
    if (!set->events[event].open)
        return TACHO_READ_NONE;
    return set->site_count == 1 ? bank_read_path(set->banks, event) : TACHO_READ_SYSCALL;
}
