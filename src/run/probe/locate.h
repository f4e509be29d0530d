/* From a function as the user names it, NAME or FILE:NAME, to a place in a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <tacho/error.h>

#include "symbol/entry_point.h"

struct probe_place {
    char *mapped_as;  /* the path as the process sees it */
    char *path;       /* as tacho does */
    bool loaded_late; /* named by its path, and not mapped when the program started */
    bool loops_to_start, starts_plainly; /* see run/probe/code.h */
    struct entry_point entry;
    pid_t last_pid; /* the process last asked about, or 0 */
    uint64_t last_address;
};

/* Looks in the program that `pid` runs, then in its libraries, then in the programs that
 * `command`, which may be NULL, has among its arguments: `taskset -c 0 ./solver`. */
int probe_place_find(struct probe_place *place, const char *function, pid_t pid, char **command,
                     struct tacho_error *error);

/* Where the place is in a thread's memory, or 0 if it has not mapped the file. Clear `last_pid`
 * whenever a process calls exec. */
uint64_t probe_place_address(struct probe_place *place, pid_t tid);

/* The function that the dynamic loader calls whenever it has mapped or unmapped a library. False
 * for a static program. */
bool probe_place_find_loader(struct probe_place *place, pid_t tid);

/* Where the program that a thread has just loaded starts, once its libraries are mapped; or 0. */
uint64_t program_entry_address(pid_t tid);
