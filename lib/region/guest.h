/* Counters that are opened in a program which never asked for them. */
#pragma once

#include "event/site.h"

/* The calling thread. Counters opened there leave the program its low descriptors, which select()
 * needs and which it may close and reuse, and take at most half of all: past that, -EMFILE. */
struct event_site guest_site(void);

/* The same for another descriptor, which it closes. Returns the new one. */
int guest_move_aside(int fd);
