/* The Gecko profile format, which the Firefox Profiler opens. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Writes the samples of one event. The profile must have been loaded with `timeline`. */
void firefox_write(FILE *stream, const struct profile *profile, uint32_t event);
