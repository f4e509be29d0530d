/* Whether a program can call prctl(PR_TASK_PERF_EVENTS_ENABLE or DISABLE), told from its code. Only
 * those that can should pay for the filter that hears such calls. */
#pragma once

#include <stdbool.h>

struct prctl_use {
    bool switches;
    bool bypasses_libc; /* some call does not go through the shared C library's prctl() */
    bool has_handlers;  /* for signals, maybe without SA_RESTART */
    bool has_timers;    /* or another way to send itself many signals */
};

/* One program, library or script. The answer is remembered. */
bool file_may_switch(const char *path);

/* By the programs among its words, and their libraries. */
struct prctl_use command_prctl_use(char *const *command);
