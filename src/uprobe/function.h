/* Where a uprobe sees each call of a function just once, and does it no harm. */
#pragma once

#include "base/error.h"
#include "uprobe/ifunc.h"
#include "uprobe/site.h"

struct function_search {
    const char *name;
    const struct target_options *target;

    /* What has turned out, in any file. */
    bool is_inlined;
    struct ifunc_pick pick;
};

/* Fails as entry_point_find() does, or with -ENOTSUP if a probe could not count its calls. */
int function_site_find(struct probe_site *site, const char *path, struct function_search *search,
                       struct tacho_error *error);
