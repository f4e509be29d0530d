/* A line for each distinct stack, "COMM;outermost;...;leaf SAMPLES", as flame graph tools take. */
#pragma once

#include <stdio.h>

#include "output/profile/report_text.h"

/* Of the options, it takes `show_period`, for periods in place of samples, and `percent_limit`. */
void folded_write(FILE *stream, const struct profile *profile, uint32_t event,
                  const struct view_options *options);
