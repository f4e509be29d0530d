/* The data behind presets. A preset has the first of its formulas whose events a core has. */
#pragma once

#include "library.h"

struct preset_row {
    int preset;
    const char *formula; /* "A + 2*B - C", of the names in core_event_text() */
};

extern const struct preset_row preset_rows[]; /* ends with a NULL formula */

/* The kernel's own event for a preset, on any core; or NULL. */
const char *preset_generic_event(int preset);

/* Writes a formula's event as libtacho takes it for that core. False if the core lacks it. */
bool core_event_text(const struct tacho_core_type *core, const char *name, char *text, size_t size);
