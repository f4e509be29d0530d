/* Copies a recording, uncompressed, adding what other tools need in order to name its code. */
#pragma once

#include "perfdata/destination.h"

struct inject_options {
    bool build_ids;     /* of the binaries that samples reach */
    bool all_build_ids; /* of all that were mapped */
    bool jit;
    bool force;
};

/* A file takes its name only once it is whole. */
int inject(const char *input, struct destination *destination, const struct inject_options *options,
           struct notes *notes, struct tacho_error *error);
