#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* The stacks, tallies, samples and calls of regions, as elements that hold base64.
 * `instructions` is NULL, or that of a struct page_code. */
void html_write_numbers(FILE *stream, const struct profile *profile, bool is_diff,
                        const uint32_t *instructions);
