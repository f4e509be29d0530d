/* A function's source, with each line's share, and the likely causes of the largest. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/frames.h"

struct source_view {
    uint32_t event;
    const bool *chosen; /* by function */
    const char *symfs;  /* a folder to try the files under first, or NULL */
    struct naming_options naming;
};

/* Fails unless a chosen function has line numbers, with which the profile must have been loaded, as
 * with addresses. */
int source_check(const struct profile *profile, const bool *chosen, struct tacho_error *error);

/* Where a file cannot be read, shows its line numbers alone, and adds a note. */
void source_print(struct profile *profile, const struct source_view *source,
                  const struct view_options *options, const struct terminal *terminal);
