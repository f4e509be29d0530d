/* Whether a program can call prctl(PR_TASK_PERF_EVENTS_ENABLE or DISABLE), told from its code. Only
 * those that can should pay for the filter that hears such calls. */
#pragma once

#include <stdbool.h>

enum prctl_use {
    PRCTL_UNUSED,
    PRCTL_USED,
    /* Through the C library, in a program that arranges to get signals. One of those could end a
     * call that waits in the filter, with EINTR. */
    PRCTL_USED_AMID_SIGNALS,
};

/* One program, library or script. The answer is remembered. */
bool file_may_switch(const char *path);

/* By the programs among its words, and their libraries. */
enum prctl_use command_prctl_use(char *const *command);
