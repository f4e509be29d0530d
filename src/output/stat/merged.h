/* What tacho merge prints. */
#pragma once

#include "output/stat/sections.h"
#include "stat/merge/merge.h"

void merged_write(const struct merged *merged, enum sections_format format, FILE *stream);
