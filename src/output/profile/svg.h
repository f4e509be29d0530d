/* A flame graph as a picture, with no script in it, so that it shows wherever images do. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void svg_write(FILE *stream, const struct profile *profile, uint32_t event);
