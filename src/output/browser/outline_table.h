/* Draws an outline in the columns of a report. */
#pragma once

#include "output/browser/outline.h"

void outline_draw(struct outline *outline, const struct area *area);

/* As a cell shows it. The caller frees it. */
char *key_cell_text(enum sort_key key, struct key_value value);
