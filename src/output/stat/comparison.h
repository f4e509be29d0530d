/* What tacho compare prints. */
#pragma once

#include "output/stat/sections.h"
#include "stat/compare/comparison.h"

void comparison_write(const struct comparison *comparison, enum sections_format format,
                      FILE *stream);
