/* A sink that ends its file at each cut and goes on in another, behind a preface. After a failure
 * to write, it tries again with the next window. */
#pragma once

#include "perfdata/series.h"

struct record_sink *rotation_new(const struct series_options *options);
