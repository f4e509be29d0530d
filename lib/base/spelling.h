/* "Did you mean": finds the known name nearest to a mistyped one. */
#pragma once

#include <stddef.h>

struct spelling {
    const char *typed;
    char nearest[128]; /* "" until a name near enough has been offered */
    size_t distance;
};

/* Start from (struct spelling){.typed = word}, and offer every known name. */
void spelling_offer(struct spelling *spelling, const char *known);
