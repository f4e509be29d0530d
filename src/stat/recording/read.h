/* Reads the counts that stat record stored: tacho's or perf's. */
#pragma once

#include "base/error.h"
#include "stat/result/result.h"

struct stat_reading_options {
    bool regroups;       /* rather than keep the parts that were asked for in the run */
    enum part_kind part; /* then: PART_CPU, or the unit whose CPUs are added up */

    /* False if it wants no more. */
    bool (*on_interval)(void *context, const struct result *interval, uint64_t at_ns);
    void *context;
};

struct stat_recording {
    struct result result; /* of the whole run */
    char *command_line;   /* of the recorder; or NULL */
    bool is_pipe;
};

/* Free it even if this fails. */
int stat_recording_read(struct stat_recording *recording, const char *path,
                        const struct stat_reading_options *options, struct tacho_error *error);

void stat_recording_free(struct stat_recording *recording);
