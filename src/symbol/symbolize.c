#include "symbol/symbolize.h"

#include "support/memory.h"
#include "support/parallel.h"

static void look_up(void *lookups, size_t index)
{
    struct lookup *lookup = (struct lookup *)lookups + index;
    lookup->functions = allocate(lookup->count, sizeof *lookup->functions);
    lookup->depths = allocate(lookup->count, sizeof *lookup->depths);
    if (lookup->is_last)
        binary_functions(lookup->binary, lookup->offsets, lookup->count, lookup->functions);
    else
        for (size_t i = 0; i < lookup->count; i++)
            binary_function(lookup->binary, lookup->offsets[i], &lookup->functions[i]);
    for (size_t i = 0; lookup->debug_source && i < lookup->count; i++) {
        VEC_RESERVE(&lookup->sources, lookup->sources.len + INLINE_DEPTH_MAX);
        size_t depth = (lookup->lines ? binary_source : binary_inlines)(
            lookup->debug_source, lookup->offsets[i], lookup->sources.at + lookup->sources.len);
        lookup->sources.len += depth;
        lookup->depths[i] = (uint8_t)depth;
    }
}

void lookups_run(struct lookup *lookups, size_t count)
{
    parallel_for(count, look_up, lookups);
}

void lookup_free(struct lookup *lookup)
{
    free(lookup->functions);
    free(lookup->depths);
    VEC_FREE(&lookup->sources);
}
