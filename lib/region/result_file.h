/* The file of TACHO_OUTPUT. It is replaced whole, and no process of a job replaces another's. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/draft.h"

struct result_file {
    FILE *stream;
    struct file_draft draft; /* its fd is -1 for a pipe, a device or a descriptor */
    uint64_t job_start_ns;
    bool displaces; /* a result of this job, which will go to PATH.1 or the next free number */
};

/* When this process, or the first of its ancestors that had `variable` set, began. */
uint64_t result_file_job_start(const char *variable);

/* Both return 0 or a negative errno. */
int result_file_open(struct result_file *file, const char *path, uint64_t job_start_ns);
int result_file_close(struct result_file *file);
