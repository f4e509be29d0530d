/* A window's edge cuts a wait, and only its last part tells how long it was and who ended it. So
 * what asks for either reads the windows twice. */
#pragma once

#include "replay/replay.h"

/* Passes over any path that is no window, or cannot be read again. */
void windows_find_cut_waits(struct cut_waits *waits, const char *const *paths, size_t count,
                            const struct replay_options *options);
