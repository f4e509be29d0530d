/* One offline page: flame graph, function table and timeline. The page itself is in web/. All
 * need a profile that was loaded with `timeline`. */
#pragma once

#include <stdio.h>

#include "annotate/annotation.h"
#include "profile/diff.h"
#include "profile/profile.h"

/* The page holds every event, and opens on this one. */
void html_write(FILE *stream, const struct profile *profile, uint32_t event);

/* With the hot functions annotated, for which it needs `addresses` too. It sets the request's
 * limits itself, and adds notes on code that cannot be read. */
void html_write_with_code(FILE *stream, struct profile *profile,
                          const struct annotate_request *request);

/* The same page, with what grew in red and what shrank in blue. */
void html_write_diff(FILE *stream, const struct diff *diff);
