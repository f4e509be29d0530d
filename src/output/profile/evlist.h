/* The events of a recording, in the layout of `perf evlist`. */
#pragma once

#include <stdio.h>

#include "perfdata/header.h"

struct evlist_options {
    bool attrs, rates, trace_fields;
    bool groups; /* goes with none of those */
};

void evlist_write(FILE *stream, const struct header *header, const struct evlist_options *options);
