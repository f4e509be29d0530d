/* Each thread's delays on the run queue, and the longest of all. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/latency.h"

void latencies_print(const struct latencies *latencies, const struct notes *notes,
                     const struct view_options *options, const struct terminal *terminal);

/* As CSV; or with no separator, as JSON. */
void latencies_write(FILE *stream, const struct latencies *latencies, const struct notes *notes,
                     const char *separator);
