/* From an event set to a counter set of libtacho. */
#pragma once

#include "event_set.h"

/* Opens it anew, stopped, for the calling thread. With no events, it only tries the settings. */
int set_open(struct event_set *set);

void set_close(struct event_set *set);
