/* Opens the symbols and debug information of sampled binaries on other cores, while the recording
 * is still being read. All zero is idle. */
#pragma once

#include "stack/walker.h"
#include "support/background.h"

struct preloader {
    bool debug_information; /* as well as symbols */

    struct background background;
    VEC(struct location) work; /* one for each binary */
    size_t locations_seen;
    struct map binaries_seen;
};

/* Starts on the binaries that are new among the locations, unless it is still busy. */
void preloader_poll(struct preloader *preloader, const struct interner *locations);

/* Waits for it. */
void preloader_free(struct preloader *preloader);
