/* The program's end of the link to whoever measures it: a tacho command, or libtacho itself. */
#pragma once

#include "region/memory.h"

/* NULL if nobody wants regions. The first call finds out, and may wait for the tool. */
const struct region_memory *link_memory(void);

/* Returns once the gate has moved, or at once if there is none. */
int link_switch(bool open);
