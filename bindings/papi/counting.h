/* Starting, reading and stopping a set. An event's value is what it carries, plus what its counters
 * have counted since their baseline. */
#pragma once

#include "event_set.h"

int set_start(struct event_set *set);

/* Of a running set. A signal handler may call it. */
int set_read(const struct event_set *set, long long *values);
