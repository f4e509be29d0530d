/* A profile to explore in the terminal: that of a recording, or of a run that is going on. */
#pragma once

#include "output/browser/screen.h"
#include "output/profile/report_text.h"
#include "profile/sort_keys.h"

/* What a browser asks of a run. It calls these on its own thread. */
struct browser_run {
    uint64_t interval_ns;
    int ended_fd; /* can be read once the run has ended */

    /* Brings the profile up to date. */
    void (*update)(struct browser_run *run);
    /* There will be no update for a while, and save() is for what the last one showed. */
    void (*pause)(struct browser_run *run);
    void (*forget)(struct browser_run *run);

    /* Both say what happened, in a text that the caller frees. NULL from end() means: leave. */
    char *(*save)(struct browser_run *run);
    char *(*end)(struct browser_run *run);
};

struct browser_setup {
    const struct profile *profile; /* with `addresses` */
    const char *subject;           /* NULL for what the profile says of itself */
    uint32_t event;
    struct sort_keys keys;
    bool by_total;
    struct view_options options;
    const char *symfs;       /* for source files, or NULL */
    struct browser_run *run; /* or NULL */
};

/* Returns when the user leaves. */
void browse(struct screen *screen, const struct browser_setup *setup);
