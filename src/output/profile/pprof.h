/* pprof's format: a gzipped protocol buffer, as its profile.proto describes. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* The file holds every event, and pprof opens on this one. */
void pprof_write(FILE *stream, const struct profile *profile, uint32_t event);
