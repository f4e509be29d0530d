/* Reads a perf.data of any make, as a stream: memory does not grow with the file. */
#pragma once

#include "perfdata/source.h"

struct reader_options {
    bool force;        /* see struct header */
    bool all_features; /* likewise */
    bool rewindable;   /* at the price of copying a pipe */
};

/* Close the source even if this fails. */
int reader_open(struct record_source **source, const char *path,
                const struct reader_options *options, struct tacho_error *error);

/* The same for an input that has not been read yet, which it takes over. */
int reader_start(struct record_source **source, struct input input,
                 const struct reader_options *options, struct tacho_error *error);

/* Whether it starts as a perf.data does. */
bool input_is_recording(const struct input *input);
