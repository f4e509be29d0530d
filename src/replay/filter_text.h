#pragma once

#include "replay/filter.h"

/* The options that would ask for this filter, or "". The caller frees them. */
char *filter_text(const struct filter *filter);
