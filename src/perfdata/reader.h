/* Reads a perf.data of any make, as a stream: memory does not grow with the file. */
#pragma once

#include "perfdata/source.h"

struct reader_options {
    bool force;      /* see struct header */
    bool rewindable; /* at the price of copying a pipe */
};

/* Close the source even if this fails. */
int reader_open(struct record_source **source, const char *path,
                const struct reader_options *options, struct tacho_error *error);
