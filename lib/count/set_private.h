/* Shared by set_open.c, which builds a set, and set.c, which uses it. */
#pragma once

#include "base/arena.h"
#include "count/set.h"

struct set_leader {
    int fd;
    bool cpu_wide;
};

struct counter_set {
    struct bank *banks; /* one for each site */
    size_t site_count;
    struct counter_info *events;
    size_t event_count;
    VEC(size_t) absent; /* the events that are not open */
    VEC(struct set_leader) leaders;
    VEC(struct counter_recipe) recipes, package_recipes;
    VEC(struct note) notes;
    unsigned passes;
    bool fits_at_once;
    struct arena arena;
};
