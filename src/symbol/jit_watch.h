/* Follows the files of running JIT compilers, on a thread that starts with the first of them. A
 * map's lines are dated by when they are seen, so this must not wait for the recorder's work. */
#pragma once

#include "symbol/binary.h"

struct jit_watch *jit_watch_new(void);
void jit_watch_add(struct jit_watch *watch, struct binary *binary);

/* Reads what the files have gained, on the caller's thread. */
void jit_watch_look(struct jit_watch *watch);

/* The binaries must still be there. */
void jit_watch_free(struct jit_watch *watch);
