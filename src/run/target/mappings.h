/* What a running process has mapped, as /proc/PID/maps shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_mapping {
    uint64_t start, end, file_offset, inode;
    unsigned major, minor;
    int protection; /* PROT_* */
    bool shared;
    const char *path; /* "" if anonymous; holds during the visit */
};

/* Visits them by address, until `visit` returns false. False if they cannot be read. */
bool mappings_visit(pid_t tid, bool (*visit)(void *context, const struct process_mapping *mapping),
                    void *context);
