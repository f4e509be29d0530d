/* Where a uprobe sees each call of a function just once, and does it no harm. */
#pragma once

#include "base/error.h"
#include "uprobe/site.h"

/* Fails as entry_point_find() does, or with -ENOTSUP if there is no such place. Sets `is_inlined`
 * if some calls will not pass there. */
int function_site_find(struct probe_site *site, const char *path, const char *name,
                       bool *is_inlined, struct tacho_error *error);
