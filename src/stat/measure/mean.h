/* The mean of repeated runs, and how sure it is. */
#pragma once

#include "stat/result/result.h"

/* Of `count` results, at least one. An event is unknown unless every run knows it. Threads differ
 * from run to run, so only the parts of CPUs and cgroups are kept. */
struct result result_mean(const struct result *runs, size_t count);
