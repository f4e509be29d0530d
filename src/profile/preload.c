#include "profile/preload.h"

#include "support/memory.h"
#include "support/parallel.h"
#include "symbol/source.h"

/* The answers are of no use yet, but the binaries keep what they read to find them. */
static void preload_binary(void *context, size_t index)
{
    const struct preloader *preloader = context;
    const struct location *location = &preloader->work.at[index];
    struct function function;
    struct source_frame frames[INLINE_DEPTH_MAX];
    binary_function(location->binary, location->offset, &function);
    if (preloader->debug_information)
        binary_inlines(location->binary, location->offset, frames);
}

static void preload(void *preloader)
{
    parallel_for(((struct preloader *)preloader)->work.len, preload_binary, preloader);
}

void preloader_poll(struct preloader *preloader, const struct interner *locations)
{
    if (preloader->background.is_busy)
        return;
    preloader->work.len = 0;
    while (preloader->locations_seen < locations->items.len) {
        const struct location *location =
            location_at(locations, (uint32_t)preloader->locations_seen++);
        if (location->binary && binary_is(location->binary, BINARY_SLOW_TO_OPEN) &&
            !(*map_at(&preloader->binaries_seen, (uintptr_t)location->binary))++)
            VEC_PUSH(&preloader->work, *location);
    }
    if (preloader->work.len)
        background_start(&preloader->background, preload, preloader);
}

void preloader_free(struct preloader *preloader)
{
    background_free(&preloader->background);
    VEC_FREE(&preloader->work);
    map_free(&preloader->binaries_seen);
}
