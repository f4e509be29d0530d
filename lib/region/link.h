/* The program's end of the link to whoever measures it: a tacho command, or libtacho itself. */
#pragma once

#include "region/memory.h"

/* Set once link_memory() has given NULL. */
extern bool nobody_measures __attribute__((visibility("hidden")));

/* NULL if nobody wants regions. The first call finds out, and may wait for the tool. */
const struct region_memory *link_memory(void);

/* Returns once the gate has moved, or at once if there is none. */
int link_switch(bool open);

/* See tacho_snapshot(). */
int link_snapshot(void);

/* See tacho_regions_start(). */
int link_start(const char *events, struct tacho_error *error);
