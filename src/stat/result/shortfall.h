/* Numbers that are known, but leave something out. No budget can rest on one. */
#pragma once

#include "stat/result/quantity.h"

/* Why the quantity is too low, as words to follow "as"; or NULL. The text is a constant. */
const char *shortfall_of(const struct result *result, const struct quantity *quantity);

/* Whether it was counted in user mode only, though its name does not say so. */
bool lacks_kernel_mode(const struct result *result, const struct quantity *quantity);
